"""Write a tiny store of each kind, which every later version must open.

    python -m tests.data.write_store_fixtures

Once a format is released, its archive is never written again.
"""

import json
import shutil
import tempfile
from pathlib import Path

import ccal
from ccal.datasets.variables import FORMAT_VERSION

STUDY = "{name: tiny, eos: 'spectral:24', simulate: {networks: O5, eos: SLy, events: 3}}"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryDirectory() as kept:
        Path(work, "tiny.yaml").write_text(STUDY)
        made = {"study": ccal.study(Path(work, "tiny.yaml"), Path(work, "out"))}
        made["eos"] = ccal.open_store(Path(work, "out/eos.zarr"))
        made["events"] = ccal.open_store(Path(work, "out/events/O5-SLy.zarr"))
        made["results"] = ccal.run(made["events"], made["eos"], draws=3).compute()
        made["joint"] = ccal.combine(made["results"], pulsars=[(2.0, 0.1)])
        for kind, dataset in made.items():
            table = ccal.summary(ccal.save(dataset, Path(kept, kind))).select_dtypes("number")
            Path(kept, f"{kind}.json").write_text(json.dumps(table.to_dict("list")))
            Path(kept, f".{kind}.lock").unlink()
        shutil.make_archive(
            str(Path(__file__).with_name(f"stores-format-{FORMAT_VERSION}")), "zip", kept
        )
