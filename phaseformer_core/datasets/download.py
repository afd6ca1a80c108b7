"""A task's published demonstrations, fetched once into the cache."""

import sys
from pathlib import Path

from ..errors import InputError
from ..files import cache_folders
from ..task import Task, load_task


def fetch(task: str | Path | Task) -> Path:
    """The cached file, downloaded first unless it is there with the right hash."""
    import pooch
    from requests import RequestException

    pooch.get_logger().setLevel("WARNING")
    task = load_task(task)
    if task.download is None:
        raise InputError(f"task {task.name} has no published demonstrations; give --demos PATH")
    url = task.download.url
    if not url.startswith(("https://", "http://")):
        raise InputError(f"task {task.name}: `download.url` must start with https://")
    problem = ""
    for folder in cache_folders():
        try:
            path = pooch.retrieve(
                url,
                f"sha256:{task.download.sha256}",
                path=folder / "demos",
                downloader=pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=20),
            )
        except RequestException as error:
            problem = f"could not download the demonstrations ({type(error).__name__})"
            break
        except OSError as error:
            problem = f"could not keep the demonstrations in {folder} ({error.strerror or error})"
        except ValueError:
            problem = "the download does not match the task's `download.sha256`, and was deleted"
            break
        else:
            return Path(path)
    raise InputError(f"{problem}; get {url} and give it as --demos PATH")
