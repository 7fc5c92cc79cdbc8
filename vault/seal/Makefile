# SPDX-License-Identifier: GPL-2.0

O ?= ../../build
CFLAGS ?= -O2
LDLIBS := -lsodium -lssl -lcrypto -l:libz.so.1 -ltss2-esys -ltss2-tctildr -ltss2-rc

$(O)/ellipsis-seal: $(wildcard *.[ch]) ../../core/abi.h $(wildcard ../../core/syscalls.*)
	mkdir -p $(O)
	$(CC) -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Wall -Wextra -pthread $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ \
		$(wildcard *.c) ../../core/syscalls.c $(LIBRARIES) $(LDLIBS)
