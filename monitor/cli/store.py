"""The commands that look after a store: `people`, `watchlist`, `backup`, `restore` and `move`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from monitor.cli.options import Config, Data, IdentityModel, Models, opened, settings_from, stored
from monitor.cli.terminal import out
from monitor.core.names import printable

app = Typer()
people = Typer(help="Enrol a folder of people, list them, or rename or erase one.", no_args_is_help=True)
watchlist = Typer(help="The people whom faces are traced to.", no_args_is_help=True)
app.add_typer(people, name="people")
app.add_typer(watchlist, name="watchlist")
KeepPhotos = Annotated[bool, Option("--photos/--no-photos", help="Without photos, only embeddings are stored.")]
Photos = Annotated[list[Path], Argument(metavar="PHOTO...")]
Source = Annotated[Path, Argument(metavar="FOLDER_OR_FILE.npz")]
Words = Annotated[list[str] | None, Argument(metavar="[WORD]...", help="Only the names that have them all.")]
_NO_IDENTITY = {"identity_model": "builtin"}  # tracing does not use it, so nothing is downloaded


@people.command("import")
def import_people(
    folder: Path, data: Data = None, config: Config = None, identity_model: IdentityModel = None, models: Models = None
) -> None:
    """Enrol FOLDER/NAME.jpg and FOLDER/NAME/*.jpg. A person with a refused photo is left out."""
    from monitor.cli.enroll import enroll_folder

    raise Exit(enroll_folder(folder, settings_from(config, data=data, identity_model=identity_model, models=models)))


@people.command("list")
def list_people(
    words: Words = None,
    data: Data = None,
    config: Config = None,
    identity_model: IdentityModel = None,
    models: Models = None,
) -> None:
    """Print everyone who is enrolled."""
    from monitor.cli.enroll import list_people

    with opened(settings_from(config, data=data, identity_model=identity_model, models=models)) as (store, engine):
        list_people(" ".join(words or ()), store, engine)


@people.command()
def rename(name: str, new_name: str, data: Data = None, config: Config = None) -> None:
    """Give an enrolled person another name. The old one becomes an alias."""
    from monitor.cli.enroll import rename

    with stored(settings_from(config, data=data)) as store:
        rename(name, new_name, store)


@people.command()
def erase(name: str, data: Data = None, config: Config = None) -> None:
    """Delete a person's photos and embeddings for good, and put a pseudonym for their name in the records."""
    from monitor.cli.enroll import erase

    with stored(settings_from(config, data=data)) as store:
        erase(name, store)


@watchlist.command()
def add(
    name: str,
    photos: Photos,
    keep_photos: KeepPhotos = True,
    data: Data = None,
    config: Config = None,
    models: Models = None,
) -> None:
    """Put a person on the watchlist, without enrolling them."""
    from monitor.cli.watchlist import add

    with opened(settings_from(config, data=data, models=models, **_NO_IDENTITY)) as (store, engine):
        add(name, photos, store, engine, keep_photos=keep_photos)


@watchlist.command("import")
def import_entries(
    source: Source, keep_photos: KeepPhotos = True, data: Data = None, config: Config = None, models: Models = None
) -> None:
    """Add FOLDER/NAME.jpg and FOLDER/NAME/*.jpg, or the embeddings of an export."""
    from monitor.cli.watchlist import import_entries

    with opened(settings := settings_from(config, data=data, models=models, **_NO_IDENTITY)) as (store, engine):
        raise Exit(import_entries(source, store, engine, settings, keep_photos=keep_photos))


@watchlist.command()
def export(
    file: Annotated[Path, Argument(metavar="FILE.npz")], data: Data = None, config: Config = None, models: Models = None
) -> None:
    """Write the names and embeddings, without photos, to a new file."""
    from monitor.cli.watchlist import export

    with opened(settings := settings_from(config, data=data, models=models, **_NO_IDENTITY)) as (store, engine):
        export(file, store, engine, settings)


@watchlist.command()
def remove(
    name: str,
    entry: Annotated[int | None, Option(min=1, metavar="ID", help="Only this entry of theirs.")] = None,
    data: Data = None,
    config: Config = None,
) -> None:
    """Take a person off the watchlist."""
    from monitor.cli.watchlist import remove

    with stored(settings_from(config, data=data)) as store:
        remove(name, entry, store)


@watchlist.command("list")
def list_watched(words: Words = None, data: Data = None, config: Config = None) -> None:
    """Print everyone who is on the watchlist."""
    from monitor.cli.watchlist import show

    with stored(settings_from(config, data=data)) as store:
        show(" ".join(words or ()), store)


@watchlist.command()
def entries(name: str, data: Data = None, config: Config = None) -> None:
    """Print one person's entries, with their ids."""
    from monitor.cli.watchlist import show_entries

    with stored(settings_from(config, data=data)) as store:
        show_entries(name, store)


@app.command()
def backup(file: Annotated[Path, Argument(metavar="FILE.zip")], data: Data = None, config: Config = None) -> None:
    """Write the store and its evidence to a new file. The service may be running."""
    from monitor.store.backup import back_up

    settings = settings_from(config, data=data)
    back_up(settings.data, file, settings.database_url)
    out.print(f"The backup is in {printable(str(file))}. It holds faces, and is not encrypted.")


@app.command()
def restore(
    file: Annotated[Path, Argument(metavar="FILE.zip")],
    erasures: Annotated[
        Path | None, Option(metavar="FILE", help="The latest erasures.jsonl, from another folder.")
    ] = None,
    no_erasures: Annotated[bool, Option("--no-erasures", help="Go on in a new folder without that file.")] = False,
    replace: Annotated[bool, Option("--replace", help="Discard the store that is in the folder.")] = False,
    data: Data = None,
    config: Config = None,
) -> None:
    """Bring a backup back, and apply the erasures and revocations that came after it."""
    from monitor.store.backup import restore

    settings = settings_from(config, data=data)
    count = restore(file, settings.data, erasures, replace=replace, forgo_erasures=no_erasures)
    out.print(f"The store is restored. Later erasures and revocations applied again: {count}.")
    if settings.database_url:
        out.print(
            f"It is in {printable(str(settings.data))}, and PostgreSQL is unchanged. `unmask move` takes it there."
        )


@app.command()
def move(data: Data = None, config: Config = None) -> None:
    """Move the folder's SQLite store, whole, into the empty PostgreSQL database of database_url."""
    from monitor.store.moving import move

    settings = settings_from(config, data=data)
    counts = move(settings.data, settings.database_url)
    out.print("Moved: " + ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items()) if count))
    out.print(f"unmask.db and evidence/ in {printable(str(settings.data))} are deleted.")
