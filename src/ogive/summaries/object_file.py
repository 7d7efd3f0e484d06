"""Reads the symbols that a 64-bit object file leaves undefined, which llvmlite does not tell.

LLVM adds calls as it makes machine code, such as `memset`, `exp2` or `__chkstk`, so the IR does not
name them all. Its JIT uses Mach-O on macOS, and ELF elsewhere, even on Windows.
"""

import struct
from collections.abc import Iterator

_ELF_64 = b"\x7fELF\x02"
_MACH_O_64 = b"\xcf\xfa\xed\xfe"
_SHT_SYMTAB = 2
_LC_SYMTAB = 2
_UNDEFINED_EXTERNAL = 1


def undefined_symbols(code: bytes) -> list[str]:
    """Their names in C, in order."""
    if code.startswith(_ELF_64):
        return sorted(_in_elf(code))
    if code.startswith(_MACH_O_64):
        return sorted(_in_mach_o(code))
    raise RuntimeError("Kernels compile only for 64-bit Linux, macOS and Windows.")


def _in_elf(code: bytes) -> Iterator[str]:
    first, header_size, count = struct.unpack_from("=40xQ10xHH", code)
    sections = [
        struct.unpack_from("=4xI16xQQI", code, first + at * header_size) for at in range(count)
    ]
    for kind, start, size, link in sections:
        if kind == _SHT_SYMTAB:
            _, names, _, _ = sections[link]
            for name, section in struct.iter_unpack("=I2xH16x", code[start : start + size]):
                if name and not section:
                    yield _text(code, names + name)


def _in_mach_o(code: bytes) -> Iterator[str]:
    header = struct.Struct("=16xI12x")
    entry = struct.Struct("=IB11x")
    (n_commands,) = header.unpack_from(code)
    at = header.size
    for _ in range(n_commands):
        command, size = struct.unpack_from("=II", code, at)
        if command == _LC_SYMTAB:
            start, count, names = struct.unpack_from("=8xIII", code, at)
            for name, kind in entry.iter_unpack(code[start : start + count * entry.size]):
                if kind == _UNDEFINED_EXTERNAL:
                    yield _text(code, names + name).removeprefix("_")
        at += size


def _text(code: bytes, start: int) -> str:
    return code[start : code.index(0, start)].decode()
