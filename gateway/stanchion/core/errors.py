"""The errors that end a request. Each door renders them in its caller's own shape."""

from collections.abc import Sequence


class Refusal(Exception):  # noqa: N818
    """The gateway will not serve this request. The message is shown to the caller."""

    status = 403
    code = "policy_denied"
    retryable = False

    def __init__(
        self,
        message: str,
        *,
        code: str | None = None,
        reasons: Sequence[str] = (),
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code
        self.reasons = tuple(reasons) or (message,)
        self.retry_after = retry_after


class Malformed(Refusal):
    status = 400
    code = "malformed_request"


class Unauthenticated(Refusal):
    status = 401
    code = "invalid_api_key"


class NotFound(Refusal):
    status = 404
    code = "not_found"


class Conflict(Refusal):
    status = 409
    code = "conflict"


class TooLarge(Refusal):
    status = 413
    code = "request_too_large"


class RateLimited(Refusal):
    status = 429
    code = "rate_limit_exceeded"
    retryable = True


class ClientGone(Refusal):
    status = 499
    code = "client_gone"


class UpstreamFailed(Refusal):
    status = 502
    code = "upstream_failed"
    retryable = True


class Unavailable(Refusal):
    """A guard cannot decide. `code` names it: `policy_unavailable`, `store_unavailable`, ..."""

    status = 503
    code = "guard_unavailable"
    retryable = True


class UpstreamTimeout(UpstreamFailed):
    status = 504
    code = "upstream_timeout"
