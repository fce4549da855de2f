"""The calls by which scripts download data sets and weights."""

import re

_DOWNLOAD = re.compile(
    r"\bload_data\(|\btfds\.load\(|\bget_file\(|\bfrom_pre(?:set|trained)\(|\burlretrieve\("
    r"|\bhub\.(?:load|KerasLayer)\(|weights *= *.imagenet|\brequests\.get\(|\bload_dataset\("
)


def download_in(code: str) -> str | None:
    """The first call that downloads something, outside comment lines."""
    match = _DOWNLOAD.search(re.sub(r"(?m)^\s*#.*", "", code))
    return match[0].rstrip("(") if match else None
