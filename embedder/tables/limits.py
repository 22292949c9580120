"""The most that one input may hold. Each limit is far above real catalogs, and is checked before memory is spent."""

from embedder.errors import InputError

CELL_CHARACTERS = 1_000_000
COLUMNS = 2_000
NESTING = 64
WRAPPINGS = 3
CLASSES = 10_000
# A pairing value that more listings of one language share is a placeholder, such as 0 or N/A, and no product.
PAIRED_LISTINGS = 20
_ALWAYS_UNPACKED = 256 * 2**20
_NEVER_UNPACKED = 16 * 2**30
_UNPACKING_RATIO = 200


def check_unpacked_size(name: str, packed: int, unpacked: int) -> None:
    limit = min(_NEVER_UNPACKED, max(_ALWAYS_UNPACKED, _UNPACKING_RATIO * packed))
    if unpacked > limit:
        raise InputError(
            f"{name} unpacks to more than {limit / 2**20:,.0f} MiB, the limit for a file of its size. "
            "If it really is that large, unpack it yourself or split it into several files."
        )


def check_columns(name: str, columns: int) -> None:
    if columns > COLUMNS:
        raise InputError(f"{name} has more than {COLUMNS:,} columns or keys. Save only those that you need.")


def too_deep(where: str) -> InputError:
    return InputError(f"{where} is nested more than {NESTING} levels deep. Flatten it.")


def too_long(where: str) -> InputError:
    return InputError(
        f"{where} has a cell of more than {CELL_CHARACTERS:,} characters. Shorten it, or look for an unclosed quote."
    )
