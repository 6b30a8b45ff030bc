"""A language model as the policy, local or behind an OpenAI-compatible endpoint."""

import threading
from collections import Counter

from leansieve.gen.provers.prompts import Completion, Prompt, Refused
from leansieve.gen.provers.sampling import new_sampler
from leansieve.recipes.schema import Prover
from leansieve.recipes.searching import SearchOptions
from leansieve.search.guidance import goal_opening
from leansieve.search.policy import Setting
from leansieve.search.tree import Candidate, Node
from leansieve.syntax.replies.fences import FENCE, steps_in
from leansieve.system import LeansieveError, cache_folder, digest

_FAILURES_SHOWN = 6
_ERROR_CHARACTERS = 300


class SampledPolicy:
    rounds = 16

    def __init__(self, options: SearchOptions) -> None:
        self._options, self._answered = options, False
        self._failure: Exception | None = None
        prover = Prover(
            models=options.policy,
            url=options.policy_url,
            key_variable=options.policy_key_variable,
            prompt=options.policy_prompt,
            max_tokens=options.policy_max_tokens,
            timeout=max(options.seconds, 60),
        )
        ledger = cache_folder() / f"quota-{digest(prover.url, prover.key_variable)[:10]}.json"
        self._sampler = new_sampler(prover, ledger)

    def propose(self, node: Node, setting: Setting, seconds: float) -> list[Candidate]:
        prompt = prompt_for(node, setting, chat=self._options.policy_prompt == "chat")
        replies = self._within(seconds, prompt, int(digest(node.text, node.rounds)[:8], 16))
        votes = Counter(step for reply in replies for step in steps_in(reply.text))
        return [Candidate(step, count / votes.total()) for step, count in votes.items()]

    def _within(self, seconds: float, prompt: Prompt, seed: int) -> list[Completion]:
        """A slow reply, or a wait for a rate limit, must not outlast the theorem's time."""
        replies: list[Completion] = []

        def sample() -> None:
            try:
                replies.extend(self._sampler.complete(prompt, self._options.policy_samples, seed))
                self._answered = True
            except Refused as refusal:
                if not self._answered:  # Later, it is only this goal that is too long.
                    self._failure = LeansieveError(f"the policy refuses its prompt: {refusal}")
            except Exception as error:
                self._failure = error

        # torch aborts a process that ends while a daemon thread is inside it.
        thread = threading.Thread(target=sample, daemon=bool(self._options.policy_url))
        thread.start()
        thread.join(max(seconds, 0))
        if self._failure:  # Perhaps of an earlier request, which nobody was waiting for.
            raise self._failure
        return list(replies)

    def close(self) -> None:
        self._sampler.close()


def prompt_for(node: Node, setting: Setting, chat: bool) -> Prompt:
    failures = "".join(
        f"`{' '.join(tactic.split())}` failed: {' '.join(error.split())[:_ERROR_CHARACTERS]}\n"
        for tactic, error in node.failures[-_FAILURES_SHOWN:]
    )
    if not chat:
        # It ends at `by`: after a bare line break, a model takes the proof to be over.
        remarks = "".join(f"-- {line}\n" for line in failures.splitlines())
        opening = goal_opening(setting.context + remarks, node)
        return f"Complete this Lean 4 code:\n\n{FENCE}lean4\n{opening}"
    opening = goal_opening(setting.context, node)
    request = (
        f"{FENCE}lean4\n{opening}\n  sorry\n{FENCE}\n\n{failures}\n"
        "Give the next Lean 4 tactics, to stand in place of `sorry`, in one code fence."
    )
    return [{"role": "user", "content": request}]
