"""The SDK's modules import one way, even for type checking."""

import grimp


def test_no_module_of_the_sdk_imports_itself_by_way_of_others():
    graph = grimp.build_graph("rollick", cache_dir=None)
    for module in graph.find_descendants("rollick.sdk"):
        for imported in graph.find_modules_directly_imported_by(module):
            assert not graph.find_shortest_chain(imported, module)
