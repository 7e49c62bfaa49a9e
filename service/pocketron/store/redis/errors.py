"""Redis's errors in our own words, since the library's can quote samples or a password."""

from redis import exceptions
from redis.asyncio.sentinel import MasterNotFoundError

from pocketron.store.contract.blobs import PIECE_LOST

PERMISSIONS = (
    "~pocketron:* +@connection +@scripting +@hash +@stream +@sortedset +@set +set +del +unlink "
    "+exists +type +time +pttl +pexpire +persist +wait +cluster|slots"
)
PERMISSIONS_TO_CHECK = "+info +config|get"
_NOT_PERMITTED = f"refused a command to this user, who needs {PERMISSIONS}"
_NOT_LET_IN = "refused the user name or password"

# Scripts, clusters and Sentinel all hand on an error as the text of another.
_BY_PHRASE = {
    "CERTIFICATE_VERIFY_FAILED": (
        "has a certificate that is not trusted, or is for another host; "
        "add ?ssl_ca_certs=FILE to POCKETRON_STORE"
    ),
    "The user executing the script": _NOT_PERMITTED,
    "ACL failure in script": _NOT_PERMITTED,
    "no permissions to": _NOT_PERMITTED,
    "READONLY": "is read-only",
    "OOM command not allowed": "is full",
    "NOREPLICAS": "has fewer replicas than its min-replicas-to-write",
    "MISCONF": "cannot write to its disk",
    "LAPSED": PIECE_LOST,
    "unknown command `HELLO`": "is too old: this release needs 6.2 or newer",
    "Cluster mode is not enabled": "is not a cluster; use redis://",
    "slots are not covered": "Cluster has slots that no node serves",
    "TTL exhausted": "Cluster is moving the model to another shard",
}
_BY_KIND = {
    MasterNotFoundError: "Sentinel cannot be reached, or knows no working primary of that name",
    exceptions.AuthenticationError: _NOT_LET_IN,
    exceptions.NoPermissionError: _NOT_PERMITTED,
    exceptions.BusyLoadingError: "is still loading its data",
    exceptions.OutOfMemoryError: "is full",
    exceptions.ReadOnlyError: "is read-only",
    exceptions.ClusterDownError: "Cluster is down",
    exceptions.MovedError: "sent us to another node; for a cluster, use redis+cluster://",
    exceptions.AskError: "Cluster is moving the model to another shard",
    exceptions.TimeoutError: "did not answer in time",
    TimeoutError: "did not answer in time",
}


def complaint(error: Exception) -> str:
    """What follows "Redis" in a message."""
    text = str(error)
    if isinstance(error, MasterNotFoundError) and "AuthenticationError" in text:
        return f"Sentinel {_NOT_LET_IN}; add ?sentinel_password=… to POCKETRON_STORE"
    if isinstance(error.__cause__, exceptions.AuthenticationError):
        return _NOT_LET_IN
    for phrase, words in _BY_PHRASE.items():
        if phrase in text:
            return words
    for kind, words in _BY_KIND.items():
        if isinstance(error, kind):
            return words
    if isinstance(error, exceptions.ResponseError):
        return f"answered with the error {text.partition(' ')[0][:20]}"
    return "cannot be reached"
