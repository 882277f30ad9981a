"""The errors of MLflow and its database, which are no OSErrors: which may pass, and each in one line."""

import sqlite3
from http import HTTPStatus

from mlflow.exceptions import MlflowException
from sqlalchemy.exc import OperationalError, SQLAlchemyError

from airfoilgen.storage.network import without_credentials

MLFLOW_FAULTS = (MlflowException, SQLAlchemyError, sqlite3.Error)
_MOST_CHARACTERS = 300


def may_pass(error: object) -> bool:
    """Whether the same call could succeed later: a full disk, a busy database or a server that is down."""
    if isinstance(error, MlflowException):
        status = error.get_http_status_code()
        return status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS
    return isinstance(error, OSError | OperationalError | sqlite3.OperationalError)


def cause_of(error: BaseException) -> str:
    """The first line of the error. Those that follow hold SQL, or the body of a reply."""
    return without_credentials(str(error).strip().partition("\n")[0])[:_MOST_CHARACTERS]
