"""Real work for the sweep. As a program, it times one function on the input in a JSON file."""

import functools
import json
import sys
import time
import zlib
from typing import Any

PAGE = """<h1>{{ rows|length }} users</h1><table>
{% for row in rows %}<tr class="{{ loop.cycle('odd', 'even') }}"><td>{{ row.id }}
<td>{{ row.name|title }}<td>{{ '%.1f'|format(row.score) }}{% if row.active %} ✓{% endif %}
{% endfor %}</table>"""


@functools.cache
def template() -> Any:
    import jinja2

    return jinja2.Environment(autoescape=True).from_string(PAGE)


def render(rows: list[dict[str, object]]) -> str:
    return str(template().render(rows=rows))


@functools.cache
def highlighter() -> Any:
    import pygments.formatters
    import pygments.lexers

    lexer, formatter = pygments.lexers.GoLexer(), pygments.formatters.HtmlFormatter()
    return functools.partial(pygments.highlight, lexer=lexer, formatter=formatter)


def highlight(source: str) -> str:
    return str(highlighter()(source))


def select(document: str) -> str:
    return json.dumps([row for row in json.loads(document) if row["active"]])


def peak(samples: Any) -> str:
    import numpy

    return str(numpy.abs(numpy.fft.rfft(samples))[1:].argmax())


def measure(name: str, path: str, seconds: str) -> str:
    """Return a call's wall and CPU seconds, and its result's checksum. 0 seconds is one call."""
    with open(path, encoding="utf-8") as file:
        argument = json.load(file)
    if name == "peak":
        import numpy

        argument = numpy.array(argument)
    function = globals()[name]
    result = function(argument)
    done, wall, cpu = 0, time.perf_counter(), time.process_time()
    while time.perf_counter() - wall < float(seconds):
        function(argument)
        done += 1
    done = max(done, 1)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return f"{wall / done} {cpu / done} {zlib.crc32(result.encode())}"


if __name__ == "__main__":
    print(measure(*sys.argv[1:]))
