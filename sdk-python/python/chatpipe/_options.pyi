"""The types of arguments. Only type checkers read this."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from os import PathLike
from typing import Literal, TypeAlias, TypedDict

from chatpipe._native import Attachment

Seconds: TypeAlias = float | timedelta
Mode: TypeAlias = Literal["queued", "steering"]
Attachable: TypeAlias = Attachment | str | PathLike[str]
Meta: TypeAlias = Mapping[str, object] | Iterable[tuple[str, object]]

class InjectOptions(TypedDict, total=False):
    label: str | None
    mode: Mode | None
    id: str | None
    topic: str | None
    ttl: Seconds | None
    attach: Attachable | Iterable[Attachable] | None
    wait: Literal["accepted", "delivered"] | bool | None
    timeout: Seconds | None
    retry_for: Seconds | None
