"""The one exception tree. Each error takes one message, which names the cause and the way out."""


class PregelError(Exception):
    """Anything that pregel refuses or fails to do."""


class BadInput(PregelError):
    """A file or an in-memory graph cannot be read as a graph."""


class BadParameter(PregelError):
    """A parameter, an option, a setting or a program's declaration is wrong."""


class UnknownAlgorithm(BadParameter):
    """No algorithm has this name."""


class NotFound(PregelError):
    """Something that was asked for does not exist."""


class UnknownGraph(NotFound):
    """No graph has this name."""


class UnknownJob(NotFound):
    """No job has this id."""


class UnknownVertex(NotFound):
    """No vertex has this key."""


class Conflict(PregelError):
    """The request does not fit the present state of a job or a graph."""


class DamagedData(PregelError):
    """Stored files are missing, altered, or in a format that this version does not know."""


class ClusterError(PregelError):
    """Ray cannot be reached, or cannot give what the work needs."""


class JobFailed(PregelError):
    """A job ended without a result."""
