"""The calls by which scripts download data sets and weights, and where those are kept."""

import re

# Below the home folder. Cells that may use the network share them, so each file is fetched once.
# Not ~/.keras itself, which holds settings.
DOWNLOAD_FOLDERS = (".keras/datasets", ".keras/models", ".cache", "tensorflow_datasets")

_DOWNLOAD = re.compile(
    r"\bload_data\(|\btfds\.load\(|\bget_file\(|\bfrom_pre(?:set|trained)\(|\burlretrieve\("
    r"|\bhub\.(?:load|KerasLayer)\(|weights *= *.imagenet|\brequests\.get\(|\bload_dataset\("
)


def download_in(code: str) -> str | None:
    """The first call that downloads something, outside comment lines."""
    match = _DOWNLOAD.search(re.sub(r"(?m)^\s*#.*", "", code))
    return match[0].rstrip("(") if match else None
