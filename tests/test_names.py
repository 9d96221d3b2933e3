import ast
from collections import defaultdict
from pathlib import Path

import glmflow


def test_each_public_class_name_has_one_meaning():
    homes = defaultdict(list)
    for path in Path(glmflow.__file__).parent.rglob("*.py"):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(path.name)
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}
