# Each target installs what it needs, on Debian 12 or 13.

ARCH ?= arm64
KERNEL ?= patched
FLAVOUR ?= default
CPUS ?= 1
EXPERIMENTS ?= all
FUZZ_SECONDS ?= 600
PYTHON ?= python3
export KERNEL_SRC

VENV := .venv
RUN_PYTHON := $(VENV)/bin/python
C_OF_PYTHON := $(wildcard core/*.[ch] core/*.def core/*/*.[ch] auditlog/input/scan/*.[ch] \
	tracing/follow/*.[ch] analysis/export/rows/*.[ch])
SHORT_OPTION := $(if $(filter-out 0,$(SHORT)),--short)
VM = $(PYTHON) -m vm --arch $(ARCH) --kernel $(KERNEL) --flavour $(FLAVOUR)

PYTHON_PACKAGES := gcc libc6-dev python3-dev python3-venv
GUEST_PACKAGES := ca-certificates cpio gcc libc6-dev mmdebstrap python3 xz-utils
GUEST_PACKAGES_arm := qemu-system-arm gcc-arm-linux-gnueabihf libc6-dev-armhf-cross
GUEST_PACKAGES_arm64 := $(GUEST_PACKAGES_arm) gcc-aarch64-linux-gnu libc6-dev-arm64-cross
GUEST_PACKAGES_x86_64 := qemu-system-x86 libelf-dev
# To build a kernel, or else to build for one of Debian's.
SOURCE_PACKAGES := bc bison device-tree-compiler flex patch $(if $(KERNEL_SRC),,linux-source-6.12)
DEBIAN_PACKAGES := bubblewrap kmod
KERNEL_PACKAGES = $(if $(filter patched stock-debug,$(KERNEL)),$(SOURCE_PACKAGES),$(DEBIAN_PACKAGES))
TEST_PACKAGES = chromium e2fsprogs git graphviz patch $(SEAL_PACKAGES)
FUZZ_PACKAGES := clang libclang-rt-dev
LINT_PACKAGES := clang-tidy libclang-rt-dev perl shellcheck sparse
RPI4_PACKAGES := bubblewrap ca-certificates debian-archive-keyring kmod lintian
SEAL_PACKAGES := libsodium-dev libssl-dev libtss2-dev socat swtpm zlib1g-dev
CARD_PACKAGES := dosfstools e2fsprogs fakeroot fdisk mtools

install = @vm/install-packages $(1)

.PHONY: help setup demo vm test test-unit test-guest test-kernels rpi4 test-rpi4 bench evaluate fuzz lint clean
.NOTPARALLEL:

help:
	@echo 'make demo         profile, reduce and reconstruct the stand-in, in a guest'
	@echo 'make vm           a guest: [RUN=DIR/script.sh] [ARCH=arm64|arm|x86_64] [KERNEL=patched|debian|NAME] [ICOUNT=1] [CPUS=1..4]'
	@echo 'make test         the unit tests and the guest tests'
	@echo 'make test-unit    the tests that need no guest'
	@echo 'make test-guest   the guest tests: [ARCH=...] [KERNEL=...] [FLAVOUR=default|debug] [TESTS=FILES]'
	@echo "make test-kernels the guest tests on each of Debian's kernels: [ONLY='KERNEL/ARCH...']"
	@echo "make rpi4         a board's packages, in build/rpi4: [RELEASES=11] [DEB_ARCHES=armhf] [WITH_KERNEL=1] [KERNEL_SRC=TREE]"
	@echo 'make test-rpi4    installs, boots, upgrades and purges them, on Debian 11, 12 and 13: [TESTS=FILES] [WITH_KERNEL=1]'
	@echo 'make bench        what auditing costs a control loop, beside stock audit, and the vault, as root: [ARDUCOPTER=PATH]'
	@echo "make evaluate     the paper's experiments: [ARDUCOPTER=PATH] [EXPERIMENTS=NAMES] [SHORT=1]"
	@echo 'make fuzz         the fuzzers, side by side: [FUZZ_SECONDS=600]'
	@echo 'make lint         ruff, mypy, shellcheck, checkpatch, sparse, warnings and clang-tidy'

setup:
	$(call install,$(PYTHON_PACKAGES) $(GUEST_PACKAGES) $(GUEST_PACKAGES_$(ARCH)) $(KERNEL_PACKAGES))

$(VENV)/installed: pyproject.toml setup.py $(C_OF_PYTHON)
	$(call install,$(PYTHON_PACKAGES))
	@echo 'installing the Python package in $(VENV)'
	@$(PYTHON) -m venv $(VENV)
	@$(VENV)/bin/pip install --quiet --editable .
	@touch $@

$(VENV)/installed-dev: $(VENV)/installed
	@$(VENV)/bin/pip install --quiet --editable '.[dev]'
	@touch $@

demo: KERNEL = debian
demo: setup $(VENV)/installed
	$(call install,graphviz)
	@$(RUN_PYTHON) -m ellipsis_audit.cli.demo

vm: setup
	@$(VM) --cpus $(CPUS) $(if $(filter-out 0,$(ICOUNT)),--icount) $(if $(RUN),'$(RUN)')

test: TESTS = -m 'not rpi4'
test-unit: TESTS = -m 'not guest and not rpi4'
test-guest: TESTS = tests/guest
test test-guest: setup
test test-unit test-guest: $(VENV)/installed-dev
	$(call install,$(TEST_PACKAGES))
	@$(if $(filter test-unit,$@),,$(VM) --kernel-only)
	$(RUN_PYTHON) -m pytest -n 2 --dist loadfile --no-loadscope-reorder --arch $(ARCH) --kernel $(KERNEL) --flavour $(FLAVOUR) $(TESTS)

STOCK_KERNELS := 5.10/arm 6.1/arm64 debian/arm64 6.12-rt/arm 6.12-rt/arm64 6.12-rt/x86_64 newest/arm64
ONLY ?= $(STOCK_KERNELS) stock-debug/arm64
test-kernels:
	@failed=; for each in $(ONLY); do \
		$(MAKE) test-guest KERNEL=$${each%/*} ARCH=$${each#*/} || failed="$$failed $$each"; \
	done; [ -z "$$failed" ] || { echo "failed on$$failed"; exit 1; }

RELEASES ?= 11 12 13
DEB_ARCHES ?= armhf arm64 amd64
PATCHED_TOO := $(if $(filter-out 0,$(NO_KERNEL)),,$(filter-out 0,$(WITH_KERNEL))$(KERNEL_SRC))
rpi4: $(VENV)/installed $(if $(PATCHED_TOO),setup)
	$(call install,$(RPI4_PACKAGES))
	@$(RUN_PYTHON) -m rpi4 --releases $(RELEASES) --arches $(DEB_ARCHES) $(if $(PATCHED_TOO),--with-kernel)

test-rpi4: TESTS = tests/rpi4 $(if $(PATCHED_TOO),,--ignore tests/rpi4/test_patched.py)
test-rpi4: rpi4 $(VENV)/installed-dev
	$(call install,$(GUEST_PACKAGES) $(GUEST_PACKAGES_arm64) $(CARD_PACKAGES))
	$(RUN_PYTHON) -m pytest -n 2 --dist loadscope $(TESTS)

bench: setup $(VENV)/installed-dev
	$(call install,$(SEAL_PACKAGES) $(DEBIAN_PACKAGES) iproute2)
	@failed=; for each in vault alarms peers radio kernel attachment "autopilot $(ARDUCOPTER)"; do \
		$(RUN_PYTHON) -m bench.$$each || failed=1; \
	done; [ -z "$$failed" ]

# Figure 7 is the benchmark's. Only the binary can tell which guest it needs.
evaluate: setup $(VENV)/installed-dev
	$(call install,$(if $(ARDUCOPTER),$(GUEST_PACKAGES_x86_64)))
	@$(VENV)/bin/ellipsis harness $(EXPERIMENTS) $(if $(ARDUCOPTER),--binary '$(ARDUCOPTER)') \
		$(SHORT_OPTION) -o build/evaluation
	@$(if $(filter all,$(EXPERIMENTS)),$(RUN_PYTHON) -m bench.length $(SHORT_OPTION) build/evaluation)

fuzz: $(VENV)/installed
	$(call install,$(FUZZ_PACKAGES))
	@$(RUN_PYTHON) tests/fuzz/run.py $(FUZZ_SECONDS)

lint: setup $(VENV)/installed-dev
	$(call install,$(LINT_PACKAGES) $(SEAL_PACKAGES) $(DEBIAN_PACKAGES))
	@$(RUN_PYTHON) .ci/lint.py

clean:
	rm -rf $(VENV) build dist *.egg-info core/*.so auditlog/input/*.so tracing/*.so analysis/export/*.so
