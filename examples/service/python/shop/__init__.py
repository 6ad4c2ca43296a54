"""The service's pages. Its data comes from Go, through the module store."""

import logging
from collections.abc import Iterator
from importlib import resources

import jinja2
import store

log = logging.getLogger(__name__)
folder = resources.files(__name__) / "templates"
# jinja2.PackageLoader would look on disk.
templates = jinja2.Environment(
    loader=jinja2.DictLoader({file.name: file.read_text("utf-8") for file in folder.iterdir()}),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)


def search(query: str) -> str:
    products = list(store.products(query))
    log.info("searched", extra={"query": query, "found": len(products)})
    return str(templates.get_template("search.html").render(query=query, products=products))


def catalog(products: Iterator[object]) -> Iterator[str]:
    """Yield whole lines, since each item is a call and a flush."""
    pieces = []  # not +=, with which an escaped piece would escape the others
    for piece in templates.get_template("catalog.html").generate(products=products):
        pieces.append(piece)
        if piece.endswith("\n"):
            yield "".join(pieces)
            pieces.clear()
    yield "".join(pieces)
