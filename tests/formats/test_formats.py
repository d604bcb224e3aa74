"""Each folder here is a task and a saved model as one release wrote them. Add folders; never edit one."""

from pathlib import Path

import pandas as pd
import pytest

from tests.support import open_task


@pytest.mark.parametrize("folder", sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda folder: folder.name)
def test_what_an_earlier_release_stored_still_predicts_the_same(folder, tmp_path):
    project = open_task(folder, out=tmp_path)
    predictions = pd.read_csv(project.predict(model=folder / "model").files[0])
    pd.testing.assert_frame_equal(predictions, pd.read_csv(folder / "expected.csv"), rtol=1e-6)
    assert "trees" in project.build().built
