"""Writes a network for other programs to draw."""

import re
from pathlib import Path
from xml.etree import ElementTree

import polars as pl

from ogive.bibliometrics.networks import Network
from ogive.results.spreadsheets import write_delimited

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_graphml(network: Network, path: Path) -> None:
    root = ElementTree.Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    # Gephi and Cytoscape look for attributes called label and weight.
    nodes = network.members.with_columns(label="name")
    edges = network.pairs.select(
        "documents", "fractional", source="first", target="second", weight="documents"
    )
    tables = [("node", nodes, ["id"]), ("edge", edges, ["source", "target"])]
    for tag, table, keys in tables:
        for name, dtype in table.drop(keys).schema.items():
            kind = "long" if dtype.is_integer() else "double" if dtype.is_float() else "string"
            declared = {"id": f"{tag}_{name}", "for": tag, "attr.name": name, "attr.type": kind}
            ElementTree.SubElement(root, "key", declared)
    graph = ElementTree.SubElement(root, "graph", edgedefault="undirected")
    for tag, table, keys in tables:
        for row in table.iter_rows(named=True):
            texts = {name: _NOT_XML.sub("", str(v)) for name, v in row.items() if v is not None}
            element = ElementTree.SubElement(graph, tag, {key: texts.pop(key) for key in keys})
            for name, text in texts.items():
                ElementTree.SubElement(element, "data", key=f"{tag}_{name}").text = text
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def write_vosviewer(network: Network, map_path: Path, network_path: Path) -> None:
    """A map file with no positions or clusters, which VOSviewer then works out, and its links."""
    members = network.members.with_row_index("number", offset=1)
    items = members.select(
        pl.col("number").alias("id"),
        pl.col("name").alias("label"),
        pl.col("documents").alias("weight<Documents>"),
        pl.col("citations").fill_null(0).alias("weight<Citations>"),
    )
    with map_path.open("wb") as file:
        write_delimited([items], file, "\t")
    ends = pl.col("first", "second").replace_strict(members["id"], members["number"])
    links = network.pairs.select(ends, "documents")
    links.write_csv(network_path, include_header=False, separator="\t")
