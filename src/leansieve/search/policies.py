"""Opens the policy that the search options ask for."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from leansieve.recipes.searching import SearchOptions
from leansieve.search.policy import Policy


@contextmanager
def open_policy(options: SearchOptions) -> Iterator[Policy]:
    if options.policy:
        from leansieve.search.sampled import SampledPolicy

        with closing(SampledPolicy(options)) as policy:
            yield policy
    else:
        from leansieve.search.builtin import BuiltinPolicy

        yield BuiltinPolicy()
