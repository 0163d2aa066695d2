"""Copy stored results to the names that people know."""

from seann import store


def copy(bundles: list[str], files: dict[str, str]) -> None:
    """`files` gives each name's path."""
    for bundle in bundles:
        for name, content in store.read_bundle(bundle).items():
            with store.atomic(files[name]) as partial:
                partial.write_bytes(content)
