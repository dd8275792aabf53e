"""Every other how-to page does what it says. The pages are in two files, since xdist gives a file to one worker."""

import pytest

from tests.manual.pages import HOW_TO, name_of
from tests.manual.reader import follow


@pytest.mark.parametrize("page", HOW_TO[0::2], ids=name_of)
def test_the_page_does_what_it_says(page, tmp_path):
    follow(page, tmp_path)
