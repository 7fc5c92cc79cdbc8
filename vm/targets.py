"""What can be built and booted: architectures and kernel flavours, as data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    name: str
    debian: str
    kbuild: str
    triplet: str
    image: str
    qemu: str
    machine: tuple[str, ...]
    emulated_cpu: str
    console: str
    share_device: str
    compat_triplet: str | None = None
    """Builds the 32-bit programs that this kernel also runs."""
    has_navio2: bool = False
    """Whether its guest can load the simulated board."""
    timer_hz: int | None = None
    """Of its emulated timer, if the device tree can claim another rate for that."""


@dataclass(frozen=True)
class Flavour:
    name: str
    fragments: tuple[str, ...] = ()
    patched: bool = True
    base: str | None = None
    """The make target that its fragments, and they alone, are added to. By default, our guests'."""
    unsanitised: tuple[str, ...] = ()
    """Objects that KASAN and UBSAN leave alone."""
    instructions_per_ns: int = 1
    """Under icount. A slow kernel needs a fast CPU for workloads to keep their deadlines."""


ARM64 = Architecture(
    name="arm64",
    debian="arm64",
    kbuild="arm64",
    triplet="aarch64-linux-gnu",
    image="arch/arm64/boot/Image",
    qemu="qemu-system-aarch64",
    machine=("-M", "virt"),
    emulated_cpu="cortex-a72",
    console="ttyAMA0",
    share_device="virtio-9p-device",
    compat_triplet="arm-linux-gnueabihf",
    has_navio2=True,
    timer_hz=62_500_000,
)
X86_64 = Architecture(
    name="x86_64",
    debian="amd64",
    kbuild="x86_64",
    triplet="x86_64-linux-gnu",
    image="arch/x86/boot/bzImage",
    qemu="qemu-system-x86_64",
    machine=("-M", "pc"),
    emulated_cpu="Nehalem",
    console="ttyS0",
    share_device="virtio-9p-pci",
)
ARCHITECTURES = {arch.name: arch for arch in (ARM64, X86_64)}

DEFAULT = Flavour("default")
UNPATCHED = Flavour("unpatched", patched=False)
# Most of a debug kernel's time would go on its checkers checking each other.
_CHECKERS = ("lockdep", "smp_processor_id", "stacktrace", "trace_preemptirq", "update")
DEBUG = Flavour("debug", ("debug.config",), unsanitised=_CHECKERS, instructions_per_ns=64)
FLAVOURS = {flavour.name: flavour for flavour in (DEFAULT, UNPATCHED, DEBUG)}
