"""Model files from Hugging Face."""

from pathlib import Path

from monitor.core.errors import InputError


def download(repository: str, file: str, *, flag: str) -> Path:
    """From the client's cache if it is there. `flag` is the option that names a folder instead."""
    import huggingface_hub as hub

    if isinstance(cached := hub.try_to_load_from_cache(repository, file), str):
        return Path(cached)
    try:
        # With no network the download retries for 23 s, at every start. This asks once.
        hub.get_hf_file_metadata(hub.hf_hub_url(repository, file), token=False, timeout=3)
        return Path(hub.hf_hub_download(repository, file, token=False))
    except Exception as error:  # the client passes on its HTTP library's errors, which differ by version
        cause = f"{file} could not be downloaded from huggingface.co ({type(error).__name__})"
        raise InputError(f"{cause}. Name a folder that holds it with {flag}.") from error
