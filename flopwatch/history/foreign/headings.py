"""The usual names of columns."""

import re
from functools import lru_cache

from .units import MAX_CHARS, split_unit

# For the words of a heading, in lower case and with spaces between. The first role that matches is the column's.
_ROLES = {
    "series": r"series",
    "name": r"(kernel|benchmark|bench|case|test|test case|op|operator|operation|function|workload)s?( name| id)?|name",
    "commit": r"(git |triton )?(commit|sha1?|hash|rev|revision)( hash| id| sha)?|git",
    "version": r"(\w+ )?version|release|tag",
    "build": r"(build|run|job|night|nightly|pipeline)( id| number| no)?",
    "date": r"(\w+ )?(date|timestamp|datetime|date time|time stamp)( utc| time)?|day|when|ts|(created|started|run) at"
    r"|(commit|start) time|created",
    "host": r"(machine|host|runner|node|server)( ?name| id)?",
    "machine": r"(gpu|device|card|cpu|hardware|platform|arch|target|accelerator)( name| model| type)?",
    "unit": r"(\w+ )?units?",
    "metric": r"metric( name)?|measure",
    "parameter": r"(input |problem )?(shape|size)s?|(\w+ )*(dtype|provider|backend|mode)|data type|precision|impl"
    r"|implementation|variant|layout|causal|param(eter)?s?|model|batch( size)?|seq ?len|n ctx|head dim|heads"
    r"|threads|[mnkbhd]|x val(ue)?",
    "remark": r"notes?|comments?|message|subject|description|author|status|url|link|errors?|id|index"
    r"|(rep|repeat|repetition|trial|sample|iter|iteration|round|attempt)s?( id| index| number)?",
    "value": r"(y )?(value|result|score|measurement|mean|median|avg|average)( \d\d)?",
}
_PATTERNS = {role: re.compile(pattern) for role, pattern in _ROLES.items()}
# Words that say only that a column holds the figure.
_FILLER = re.compile(
    r"(?:run|wall|real|elapsed|exec|execution)?(?:time)?|latency|duration|throughput|bandwidth|perf|performance"
    r"|mean|median|avg|average|p?50|value|result|score|measurement|y|in"
)
_TAILS = re.compile(r"min|max|minimum|maximum|best|worst|low|high|lower|upper|q[13]|p\d{1,3}|[1289][05]")
_SPREADS = re.compile(r"std|stddev|stdev|stderr|sd|err|error|ci|variance|cv|iqr|mad|noise|delta|diff|change")


def words_of(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", heading[:MAX_CHARS]).lower())


@lru_cache(maxsize=4096)
def role_of(heading: str) -> str:
    """A key of _ROLES, "figure" for any other heading with a unit, or ""."""
    words = " ".join(words_of(heading))
    role = next((role for role, pattern in _PATTERNS.items() if pattern.fullmatch(words)), "")
    # "ops" and "op/s" are rates.
    return "figure" if split_unit(heading)[1] and role in ("", "name") else role


def label_of(heading: str) -> str:
    """What tells a figure from the others of its row: "Triton" of "Triton (ms)", and nothing of "median_ms"."""
    label = split_unit(heading)[0]
    kept = [word for word in re.split(r"[\s_]+", label) if not _FILLER.fullmatch(word.lower().strip("()[]"))]
    return ("_" if "_" in label else " ").join(kept)


def is_spread(heading: str) -> bool:
    return any(map(_SPREADS.fullmatch, words_of(heading)))


def without_tails(label: str) -> list[str]:
    """Its words, less those that name an end of a distribution."""
    return [word for word in words_of(label) if not _TAILS.fullmatch(word)]
