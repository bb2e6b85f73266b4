"""How a call is declined, so that the user learns which argument was the cause.

networkx only logs a reason that `can_run` returns, so `can_run` raises it instead. With `backend="pregel"`
it then reaches the user, and under backend priority networkx catches it and tries the next backend.
"""

import networkx as nx


class Declined(NotImplementedError):
    """The backend does not support this value of an argument. The graph's name is `G`."""

    def __init__(self, argument: str, reason: str) -> None:
        super().__init__(argument, reason)
        self.argument, self.reason = argument, reason

    def __str__(self) -> str:
        return f"pregel declines this call because of the argument {self.argument}: {self.reason}"


def for_the_user(declined: Declined, is_stored: bool) -> Exception:
    """The exception to raise.

    If no other backend may take a call on a stored graph, networkx would replace a NotImplementedError with
    one that has neither the reason nor a cause. So that call gets networkx's exception for such refusals.
    """
    priorities = set().union(*nx.config.backend_priority.values())
    if not is_stored or nx.config.fallback_to_nx or priorities - {"pregel"}:
        return declined
    error: Exception = nx.NetworkXNotImplemented(
        f"{declined}. With nx.config.fallback_to_nx = True, networkx loads the graph and answers"
    )
    return error
