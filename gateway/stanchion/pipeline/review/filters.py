"""The chain that each text of a reply passes: mask, review, restore."""

from collections.abc import Sequence
from functools import cached_property

from stanchion.detect.pii.stream import SensitiveStream
from stanchion.dialects.view import Request, TextFilter, TextKind
from stanchion.pipeline.restore import Restorer, RestoringFilter
from stanchion.pipeline.review.leaks import LeakFilter
from stanchion.pipeline.review.links import LINK, LINK_IN_JSON, LinkReview
from stanchion.pipeline.review.markup import Markup
from stanchion.pipeline.review.patterns import PatternFilter, forbidden
from stanchion.pipeline.screening import Screening
from stanchion.pipeline.transcript import Transcript
from stanchion.pipeline.vault import mask_for

_REMOVED = "[removed]"


class Filters:
    """Makes the filters for one request's replies, and collects what they did."""

    def __init__(
        self, screening: Screening, transcript: Transcript, request: Request | None
    ) -> None:
        self._exchange = screening.exchange
        self._vault = screening.vault
        self._transcript = transcript
        self._turns = request.turns if request else ()
        self._in_json = request is not None and request.output_schema is not None
        self.restorer = Restorer(self._vault, transcript, self._exchange.agent.allowed_hosts)
        self.findings: dict[str, None] = {}
        self.masked: dict[str, None] = {}
        self.originals: dict[str, str] = {}  # by the text that was delivered in their place

    def __call__(self, kind: TextKind) -> TextFilter:
        stages = self._stages(kind) if kind != "reasoning" else []
        return _Chain(stages, self.originals, observing=self._exchange.observing)

    def _stages(self, kind: TextKind) -> list[TextFilter]:
        exchange, settings = self._exchange, self._exchange.agent.output
        scan = exchange.revision.pii.sensitive_stream(exchange.profile.left_types)
        stages: list[TextFilter] = [_Masking(scan, self)]
        if kind == "said":
            if settings.prompt_leak != "allow" and (prompts := self._prompts()):
                anywhere = settings.prompt_leak == "anywhere"
                stages.append(LeakFilter(prompts, self._leak, anywhere=anywhere))
            if settings.links:
                stages.append(self._link_filter())
        if self._vault.values:
            in_json = kind == "said" and self._in_json
            stages.append(RestoringFilter(self.restorer, in_json=in_json))
        if settings.forbidden or settings.forbidden_patterns:
            patterns = forbidden(settings.forbidden, settings.forbidden_patterns)
            stages += [PatternFilter(pattern, self._forbidden) for pattern in patterns]
        return stages

    def reviewed(self, text: str) -> str:
        """For words of the model's that the gateway repeats, such as a name in a reason."""
        chain = self("said")
        return chain.feed(text) + chain.close()

    def shown(self, value: str, kind: str) -> str:
        """A sensitive value that the model wrote stays only if this conversation holds it."""
        if value in self._vault.values or any(value in o.text for o in self._transcript.origins):
            return value
        self.masked[kind] = None
        return mask_for(kind)

    def _prompts(self) -> list[str]:
        prompts = []
        for turn in self._turns:
            if turn.role != "system":
                break
            prompts += [
                text.value for text in turn.texts if not text.value.isspace() and text.value
            ]
        return prompts

    @cached_property
    def _links(self) -> LinkReview:
        hosts = self._exchange.agent.allowed_hosts
        return LinkReview(self.restorer, self._transcript, hosts, in_json=self._in_json)

    def _link_filter(self) -> TextFilter:
        markup = Markup(in_json=self._in_json)

        def review(url: str, since: str) -> str:
            replacement = self._links.replacement(url, fetched=markup.fetches(since, url))
            if replacement is None:
                return url
            self.findings["link"] = None
            return replacement

        return PatternFilter(LINK_IN_JSON if self._in_json else LINK, review)

    def _leak(self) -> None:
        self.findings["prompt_leak"] = None

    def _forbidden(self, _term: str, _since: str) -> str:
        self.findings["forbidden"] = None
        return _REMOVED


class _Masking:
    __slots__ = ("_filters", "_scan")

    def __init__(self, scan: SensitiveStream, filters: Filters) -> None:
        self._scan = scan
        self._filters = filters

    def feed(self, piece: str) -> str:
        return self._joined(self._scan.feed(piece))

    def close(self) -> str:
        return self._joined(self._scan.close())

    def _joined(self, pieces: Sequence[tuple[str, str | None]]) -> str:
        if len(pieces) == 1 and pieces[0][1] is None:
            return pieces[0][0]
        return "".join([self._filters.shown(text, kind) if kind else text for text, kind in pieces])


class _Chain:
    __slots__ = ("_observing", "_originals", "_shown", "_stages", "_written")

    def __init__(
        self, stages: list[TextFilter], originals: dict[str, str], *, observing: bool
    ) -> None:
        self._stages = stages
        self._originals = originals
        self._observing = observing
        self._written: list[str] = []
        self._shown: list[str] = []

    def feed(self, piece: str) -> str:
        self._written.append(piece)
        text = piece
        for stage in self._stages:
            if not text:
                break
            text = stage.feed(text)
        self._shown.append(piece if self._observing else text)
        return self._shown[-1]

    def close(self) -> str:
        text = ""
        for stage in self._stages:
            text = (stage.feed(text) if text else "") + stage.close()
        rest = "" if self._observing else text
        self._originals["".join(self._shown) + rest] = "".join(self._written)
        return rest
