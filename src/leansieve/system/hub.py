"""Models to and from the Hugging Face hub."""

from pathlib import Path

from huggingface_hub import HfApi, hf_hub_download, snapshot_download

from leansieve.system.errors import LeansieveError, first_line


def model_folder(model: str, revision: str | None, with_weights: bool = True) -> Path:
    """A local folder as it is, or a hub model, downloaded if need be."""
    if Path(model).is_dir():
        return Path(model)
    try:
        wanted = ["*.json", "*.jinja", *(["*.safetensors"] if with_weights else [])]
        folder = Path(snapshot_download(model, revision=revision, allow_patterns=wanted))
        if with_weights and not any(folder.glob("*.safetensors")):
            snapshot_download(model, revision=revision, allow_patterns=["pytorch_model*.bin"])
    except Exception as error:  # The hub's and its HTTP client's errors share no base class.
        cause = first_line(error)
        raise LeansieveError(f"{model}: not a folder, and the hub gives: {cause}") from None
    return folder


def model_card(model: str, revision: str | None) -> str:
    """A folder's or a hub model's README.md; empty if none can be had."""
    card = Path(model) / "README.md"
    try:
        if not Path(model).is_dir() and "/" in model:
            card = Path(hf_hub_download(model, "README.md", revision=revision))
        return card.read_text(encoding="utf-8")
    except Exception:  # An endpoint's model need not be on the hub, and the hub may be far away.
        return ""


def push_folder(folder: Path, repository: str) -> str:
    """Uploads a shipped folder to a private hub repository, and returns its address."""
    try:
        hub = HfApi()
        address = hub.create_repo(repository, private=True, exist_ok=True)
        hub.upload_folder(
            repo_id=address.repo_id, folder_path=folder, ignore_patterns=["*.pyc", ".venv/*"]
        )
    except Exception as error:  # The hub's and its HTTP client's errors share no base class.
        cause = first_line(error)
        raise LeansieveError(f"{repository}: the upload failed ({cause})") from None
    return str(address)
