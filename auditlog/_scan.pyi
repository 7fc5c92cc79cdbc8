EVENT_SIZE: int

# Returns the events, their texts, the numbers of unparsed lines, how many bytes of the block are
# finished with, and the number of the line that begins there.
def scan(
    block: bytearray, line: int, final: bool, ids: dict[bytes, int], strings: list[bytes], /
) -> tuple[bytearray, list[bytes | None], list[int], int, int]: ...
