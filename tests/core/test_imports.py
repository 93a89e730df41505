"""import-linter holds the layers. It does not see a cycle that passes through a package's own module."""

from graphlib import TopologicalSorter

import grimp


def test_no_module_lies_on_an_import_cycle():
    graph = grimp.build_graph("graphrec", "graphrec_plugins", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("graphrec.api") < order.index("graphrec_plugins.verifiers.elastic")
