"""What can be built and booted: architectures and kernel flavours, as data."""

from dataclasses import dataclass, replace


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
    debian_kernel: str = ""
    """How the names of Debian's kernels for it end."""
    bits: int = 64

    @property
    def abi(self) -> str:
        """Its name in a template."""
        return self.triplet.partition("-")[0]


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
    debian: str | None = None
    """For a kernel of Debian's, which we do not build: "rt-" or "", as in its package's name."""
    suite: str = ""
    """Where that comes from. By default, this machine's release."""
    traceable: bool = False
    """Whether the module can attach to it without the patch."""
    takes_navio2: bool = False
    """Whether the simulated board builds for it, although it is not patched."""
    variables: tuple[str, ...] = ()
    """For each make in its tree. One that lacked them would configure the tree anew."""
    variant: str = ""
    """What follows the architecture in the name of Debian's package."""

    @property
    def has_module(self) -> bool:
        return self.patched or self.traceable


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
    debian_kernel="arm64",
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
    debian_kernel="amd64",
)
ARM = Architecture(
    name="arm",
    debian="armhf",
    kbuild="arm",
    triplet="arm-linux-gnueabihf",
    image="arch/arm/boot/zImage",
    qemu="qemu-system-arm",
    machine=("-M", "virt,highmem=off"),
    emulated_cpu="cortex-a15",
    console="ttyAMA0",
    share_device="virtio-9p-device",
    has_navio2=True,
    debian_kernel="armmp",
    bits=32,
)
ARCHITECTURES = {arch.name: arch for arch in (ARM64, X86_64, ARM)}

DEFAULT = Flavour("default")
UNPATCHED = Flavour("unpatched", patched=False)
# Most of a debug kernel's time would go on its checkers checking each other.
_CHECKERS = ("lockdep", "smp_processor_id", "stacktrace", "trace_preemptirq", "update")
DEBUG = Flavour("debug", ("debug.config",), unsanitised=_CHECKERS, instructions_per_ns=64)
FLAVOURS = {flavour.name: flavour for flavour in (DEFAULT, UNPATCHED, DEBUG)}


def _debian(name: str, suite: str, real_time: bool) -> Flavour:
    return Flavour(name, patched=False, debian="rt-" * real_time, suite=suite, traceable=True)


_BULLSEYE = replace(_debian("5.10", "bullseye", real_time=False), takes_navio2=True)
DEBIAN = _debian("debian", "", real_time=True)
KERNELS = {
    kernel.name: kernel
    for kernel in (
        DEBIAN,
        _BULLSEYE,
        replace(_BULLSEYE, name="5.10-lpae", variant="-lpae"),
        _debian("6.1", "bookworm", real_time=False),
        replace(_debian("6.12-rt", "trixie", real_time=True), takes_navio2=True),
        _debian("newest", "trixie-backports", real_time=True),
        replace(DEBUG, name="stock-debug", patched=False, traceable=True),
    )
}
"""Those without our patch, to which the module attaches through the kernel's tracing."""


def choose(kernel: str, flavour: str) -> Flavour:
    """By the values of make's KERNEL and FLAVOUR."""
    return FLAVOURS[flavour] if kernel == "patched" else KERNELS[kernel]


def has_navio2(arch: Architecture, flavour: Flavour) -> bool:
    """Whether this guest has the simulated board."""
    return arch.has_navio2 and (flavour.patched or flavour.takes_navio2)
