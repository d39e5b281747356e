"""Where a source is, and how to speak of it without its password. Light to import: the settings use it."""

import hashlib
import os
import re
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote, unquote

from pydantic import BeforeValidator, PlainSerializer

from forecasting.errors import InputError

HIDDEN = "***"
VARIABLE = re.compile(r"\$\{(\w+)\}")
SCHEME = re.compile(r"([a-zA-Z][\w+.-]+)(?=://|::\w)")
# To the last @, and before the parameters if there is one there: people do not escape the @ or / in a password.
PASSWORD = re.compile(r"(://?[^:/\s]*:)((?:(?!\?\w+=).)*(?=@)|(?!\d+[/?]).*(?=@))")
SECRETS = (
    PASSWORD,
    re.compile(r"(https?://)([^:/@\s]+)(?=@)"),
    re.compile(
        r"([?&;][\w-]*(?:pass|pwd|secret|token|sig|key|credential|auth|odbc_connect)[\w-]*=)([^&]+(?:&[^&=]*(?=&|$))*)",
        re.I,
    ),
    re.compile(r"(\b(?:password|pwd)\s*=\s*)('[^']*'|[^&;\s']+)", re.I),
)
# Any parameter may be the secret, whatever it is called, and so may a query with no names at all.
QUERY_VALUES = (
    re.compile(r"([?&][^?&=\s]*=)(?!\*\*\*\W*(?:[&\s]|$))([^&\s]+)"),
    re.compile(r"(https?://[^?\s]*\?(?:\S*&)?)(?!\*\*\*)([^=&\s]+)(?=[&\s]|$)"),
)
SHORTEST_SCRUBBED = 6  # a value such as 1 or csv stands in a message for other reasons too


def scheme(address: str) -> str | None:
    match = SCHEME.match(address)
    return match[1].lower() if match else None


def is_relative(address: str) -> bool:
    return scheme(address) is None and not Path(address).expanduser().is_absolute()


def redact(text: str) -> str:
    return _hidden(text, (*SECRETS, *QUERY_VALUES) if "://" in text else SECRETS)


def has_password(text: str) -> bool:
    return _hidden(text, SECRETS) != text


def query_digest(address: str) -> str | None:
    """Tells apart URLs that differ only in values which are not shown. A password may change, and does not count."""
    plain = _hidden(address, SECRETS)
    return None if plain == redact(address) else hashlib.sha256(plain.encode()).hexdigest()[:8]


def _hidden(text: str, secrets: tuple[re.Pattern[str], ...]) -> str:
    for secret in secrets:
        text = secret.sub(lambda match: match[0] if VARIABLE.fullmatch(match[2]) else match[1] + HIDDEN, text)
    return text


def expand(address: str) -> str:
    """With each `${NAME}` taken from the environment."""
    for name in VARIABLE.findall(address):
        if not os.environ.get(name):
            raise InputError(f"{redact(address)}: the environment variable {name} is not set.")
    return VARIABLE.sub(lambda match: os.environ[match[1]], address)


def shown(address: str) -> str:
    """A variable that stands for a part of a URL may be a secret, so it stays a name."""
    return redact(address if scheme(address) else expand(address))


def scrub(message: str, *addresses: str) -> str:
    """A library's message about `addresses`, on one line and without their secrets."""
    for address in addresses:
        found = [match[2] for secret in SECRETS for match in secret.finditer(expand(address))]
        values = [match[2] for value in QUERY_VALUES for match in value.finditer(expand(address))]
        found += [value for value in values if len(value) >= SHORTEST_SCRUBBED]
        found += [os.environ[name] for name in VARIABLE.findall(address) if scheme(address)]
        for secret in sorted(filter(None, found), key=len, reverse=True):
            for spelling in (secret, unquote(secret), quote(secret, safe="")):
                message = message.replace(spelling, HIDDEN)
    return " ".join(redact(message).split())


def _as_text(address: Any) -> Any:
    return os.fspath(address) if isinstance(address, os.PathLike) else address


# Prefect's parameters, MLflow and run.json all see a setting as it is serialised.
Address = Annotated[str, BeforeValidator(_as_text), PlainSerializer(redact, return_type=str)]
