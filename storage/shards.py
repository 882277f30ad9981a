"""The shard store: Parquet files on a disk or in an object store, each with a JSON receipt.

A file is written under another name and renamed, and its receipt follows. A shard is done only while its bytes match
the receipt's SHA-256 and its upstream shards are the ones it was made from.
"""

import hashlib
import json
import re
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import PurePosixPath
from typing import Literal, NamedTuple, get_args

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from airfoilgen.base.errors import InputError, check_format
from airfoilgen.dataset.rows import accepted
from airfoilgen.storage.schemas import SHARD_FORMAT
from airfoilgen.storage.stage import Shard

State = Literal["done", "stale", "damaged", "missing"]
STATES: tuple[State, ...] = get_args(State)
_PARTIAL = ".partial"
_CLAIMS, _CLAIM = "claims", ".txt"
_OWN_NAME = re.compile(r"(\d{5}-[0-9a-f]{16})\.(?:parquet|json)(\.[0-9a-f]{32}\.partial)?")


@dataclass(frozen=True)
class Receipt:
    format_version: int
    sha256: str
    upstream: list[str]
    accepted: int
    rejected: dict[str, int]
    # Accepted rows in each class of the benchmark grid. Only label shards have any.
    classes: dict[str, int]


class StoredFile(NamedTuple):
    path: str
    # That of the shard it belongs to.
    stem: str
    size: int
    is_partial: bool


def _counts(rows: pl.DataFrame, column: str) -> dict[str, int]:
    values = rows.get_column(column, default=pl.Series()).drop_nulls()
    return {str(value): count for value, count in sorted(values.value_counts().rows())}


class ShardStore:
    """Shards under a folder or an `s3://` address."""

    def __init__(self, location: str) -> None:
        self.location = location
        try:
            self._files, self._root = fs.FileSystem.from_uri(location)
        except pa.ArrowInvalid as error:
            raise InputError(f"dataset.store: {error}") from None
        # S3 has no folders, and making one touches the bucket itself, which credentials for a prefix may not.
        self._makes_folders = self._files.type_name != "s3" or "allow_bucket_creation=true" in location

    def path(self, stem: str, suffix: str = ".parquet") -> str:
        return f"{self._root}/{stem}{suffix}"

    def _get(self, path: str) -> bytes:
        with self._files.open_input_stream(path) as stream:
            return stream.read()

    def _put(self, path: str, content: bytes | pa.Buffer) -> None:
        partial = f"{path}.{uuid.uuid4().hex}{_PARTIAL}"
        if self._makes_folders:
            self._files.create_dir(str(PurePosixPath(path).parent))
        try:
            with self._files.open_output_stream(partial) as stream:
                stream.write(content)
            self._files.move(partial, path)
        except OSError:
            with suppress(OSError):
                self._files.delete_file(partial)
            raise

    def _list(self, folder: str) -> list[fs.FileInfo]:
        return self._files.get_file_info(fs.FileSelector(f"{self._root}/{folder}".rstrip("/"), allow_not_found=True))

    def _folders(self) -> list[str]:
        return [info.base_name for info in self._list("") if info.type == fs.FileType.Directory]

    def has_stage(self, stage: str) -> bool:
        return bool(self._list(stage))

    def receipt(self, shard: Shard) -> Receipt | None:
        """The shard's receipt, or None if there is no readable one."""
        try:
            stored = json.loads(self._get(self.path(shard.stem, ".json")))
            seal, version = stored.pop("seal"), stored["format_version"]
        except FileNotFoundError, ValueError, KeyError:
            return None
        if seal != _seal(stored):
            return None
        check_format(f"shard {shard.stem}", version, SHARD_FORMAT)
        return Receipt(**stored)

    def _upstream_digests(self, shard: Shard) -> list[str | None]:
        return [receipt.sha256 if receipt else None for receipt in map(self.receipt, shard.upstream)]

    def _verified(self, shard: Shard) -> bytes | None:
        receipt = self.receipt(shard)
        with suppress(FileNotFoundError):
            content = self._get(self.path(shard.stem))
            if receipt and hashlib.sha256(content).hexdigest() == receipt.sha256:
                return content
        return None

    def is_done(self, shard: Shard) -> bool:
        receipt = self.receipt(shard)
        if receipt is None or self._verified(shard) is None:
            return False
        # An upstream shard that is gone will be rebuilt first, and is compared then.
        return all(
            now in (None, then) for now, then in zip(self._upstream_digests(shard), receipt.upstream, strict=True)
        )

    def states(self, shards: Sequence[Shard]) -> dict[Shard, State]:
        """`stale` is a shard that exists only as other settings or other upstream rows made it."""
        stages = {shard.stage.name for shard in shards}
        names = {f"{stage}/{info.base_name}" for stage in stages for info in self._list(stage)}
        numbers = {name.partition("-")[0] for name in names if name.endswith(".json")}

        def state(shard: Shard) -> State:
            if self.is_done(shard):
                return "done"
            own = {f"{shard.stem}.parquet", f"{shard.stem}.json"} & names
            if len(own) == 2:
                return "stale" if self._verified(shard) else "damaged"
            return "stale" if not own and shard.stem.partition("-")[0] in numbers else "missing"

        return {shard: state(shard) for shard in shards}

    def read(self, shard: Shard) -> pl.DataFrame:
        content = self._verified(shard)
        if content is None:
            raise InputError(
                f"shard {shard} is missing or damaged; run `airfoilgen dataset build` with the same options"
            )
        return pl.read_parquet(content)

    def write(self, shard: Shard, rows: pl.DataFrame) -> None:
        schema = shard.stage.schema.with_metadata({"format_version": str(SHARD_FORMAT), "key": shard.key})
        if len(rows):
            table, kept = rows.select(schema.names).to_arrow().cast(schema), accepted(rows)
        else:
            table, kept = schema.empty_table(), rows
        buffer = pa.BufferOutputStream()
        pq.write_table(table.combine_chunks(), buffer, use_dictionary=["family", "split", "reason"])
        content = buffer.getvalue()
        upstream = [digest or "" for digest in self._upstream_digests(shard)]
        sha256 = hashlib.sha256(content).hexdigest()
        receipt = asdict(
            Receipt(SHARD_FORMAT, sha256, upstream, len(kept), _counts(rows, "reason"), _counts(kept, "grid_class"))
        )
        self._put(self.path(shard.stem), content)
        self._put(self.path(shard.stem, ".json"), json.dumps({**receipt, "seal": _seal(receipt)}, indent=1).encode())

    def files(self) -> list[StoredFile]:
        """Every shard's files, half-written ones too. Whatever else lies in the store is left out."""
        return [
            StoredFile(info.path, f"{stage}/{match[1]}", info.size, is_partial=match[2] is not None)
            for stage in self._folders()
            for info in self._list(stage)
            if (match := _OWN_NAME.fullmatch(info.base_name))
        ]

    def remove(self, files: Iterable[StoredFile]) -> None:
        for file in files:
            self._files.delete_file(file.path)

    def claims(self) -> dict[str, set[str]]:
        """For each workspace that uses the store, the stems of its shards."""
        return {
            info.base_name.removesuffix(_CLAIM): set(self._get(info.path).decode().split())
            for info in self._list(_CLAIMS)
            if info.base_name.endswith(_CLAIM)
        }

    def write_claim(self, claimant: str, stems: Iterable[str]) -> None:
        self._put(self.path(f"{_CLAIMS}/{claimant}", _CLAIM), "\n".join(sorted(stems)).encode())


def _seal(receipt: dict[str, object]) -> str:
    """A digest of the receipt's own content, so that damage to it shows too."""
    return hashlib.sha256(json.dumps(receipt, sort_keys=True).encode()).hexdigest()
