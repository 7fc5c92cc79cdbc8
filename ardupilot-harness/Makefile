# SPDX-License-Identifier: GPL-2.0

O ?= ../build
CFLAGS ?= -O2
COMPILE = $(CC) -D_GNU_SOURCE -Wall -Wextra $(CPPFLAGS) $(CFLAGS) -o $@ $(filter %.c,$^)

all: $(addprefix $(O)/, stand-in pwm-override flood supervise implant.so)

$(O)/stand-in: workloads/implant.c workloads/equipment.c workloads/equipment.h

$(O)/%.so: workloads/%.c
	mkdir -p $(O)
	$(COMPILE) -shared -fPIC

$(O)/%: workloads/%.c workloads/common.c workloads/common.h
	mkdir -p $(O)
	$(COMPILE) -pthread $(LDFLAGS)
