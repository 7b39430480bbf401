"""This module parses XML safely, by refusing entity declarations."""

from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from ...reading.errors import CorpusError


def parse_xml(text: str, source: str) -> Element:
    """Parse an XML document, and return its root element."""
    try:
        root: Element = ElementTree.fromstring(text.lstrip())
    except ParseError as error:
        raise CorpusError(f"{source}: not well-formed XML ({error}). Export it again.") from error
    except DefusedXmlException as error:
        raise CorpusError(f"{source}: XML entity declarations are not read. Remove its DOCTYPE.") from error
    return root
