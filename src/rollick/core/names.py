"""A behavior's name, as the name of a file."""

import re

_RESERVED = r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)|run_logs$|configuration\.yaml$"
_UNSAFE = re.compile(rf'[\x00-\x1f<>:"/\\|?*%]|[ .]$|^$|^(?={_RESERVED}).', re.IGNORECASE)


def file_name(behavior: str) -> str:
    """The name itself, with `%XX` for whatever some system would not take as part of one."""
    return _UNSAFE.sub(lambda found: "%" + found[0].encode().hex().upper(), behavior)
