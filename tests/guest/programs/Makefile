# SPDX-License-Identifier: GPL-2.0

all: $(O)/scripted $(O)/request $(O)/sealer $(O)/meddle $(O)/names $(O)/holder $(O)/roads $(O)/files
all: $(O)/sensors $(O)/attacker

$(O)/%: %.c calls.h
	$(CC) -D_GNU_SOURCE -O2 -Wall -Wextra -pthread $(CFLAGS) $(LDFLAGS) -o $@ $<
