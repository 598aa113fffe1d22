"""Run chapters from top to bottom, with claims enforced, and store their outputs.

python tools/refresh.py book/05_temporal_differences.ipynb

A run that passes counts for the test command too, which then reports the chapter as cached.
"""

import argparse
import os
import time
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbformat.v4 import new_output

from tools import notebook_cache

ROOT = Path(__file__).resolve().parents[1]
WIDGET = "application/vnd.jupyter.widget-view+json"
WIDGET_STATE = "application/vnd.jupyter.widget-state+json"


def slider_picture(model_id: str, widgets: dict[str, Any]) -> list[nbformat.NotebookNode]:
    """What to store for a slider: its figure as it starts. Without a kernel, the widget shows as an error."""
    children = widgets[model_id]["state"]["children"]
    control, image = (widgets[child.removeprefix("IPY_MODEL_")] for child in children)
    label, stops, start = (control["state"][key] for key in ("description", "_options_labels", "index"))
    return [
        new_output(
            "display_data",
            {"text/plain": f"{label} = {stops[start]}. In a running notebook, a slider sets it."},
        ),
        new_output("display_data", {"image/png": image["buffers"][0]["data"]}),
    ]


def refresh(path: Path) -> None:
    """Rewrite the notebook, but only if every cell runs."""
    record = notebook_cache.record_of(path, ROOT)
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(
        notebook, resources={"metadata": {"path": path.parent}}, record_timing=False, coalesce_streams=True
    ).execute()
    for cell in notebook.cells:
        for place, output in reversed(list(enumerate(cell.get("outputs", [])))):
            if widget := output.get("data", {}).get(WIDGET):
                widgets = notebook.metadata.widgets[WIDGET_STATE]["state"]
                cell.outputs[place : place + 1] = slider_picture(widget["model_id"], widgets)
    notebook.metadata = {
        "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
        "language_info": {"name": "python"},
    }
    nbformat.write(notebook, path)
    notebook_cache.remember(record, path, ROOT)


def main() -> None:
    parser = argparse.ArgumentParser(description="Run chapters and store their outputs.")
    parser.add_argument("notebooks", nargs="+", type=Path)
    os.environ["RLBOOK_STRICT"] = "1"
    for path in parser.parse_args().notebooks:
        began = time.perf_counter()
        refresh(path)
        print(f"{path.name}: {time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    main()
