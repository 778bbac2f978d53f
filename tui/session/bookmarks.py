"""One match's bookmarks, kept in memory so that drawing runs no SQL."""

from functools import cached_property

from ...feeds.storage.bookmarks import Bookmark, add_bookmark, find_match_id, load_bookmarks, remove_bookmark
from ...model.errors import InputError
from ...model.timeline import Series, Timeline


class BookmarkStore:
    """`timeline` must have a tick by the first call. A storage error sets `error`, and nothing is raised."""

    def __init__(self, timeline: Timeline) -> None:
        self.error = ""
        self._timeline = timeline

    def list_indices(self) -> set[int]:
        """Return the index of each bookmarked tick that has been read."""
        return {index for each in self._bookmarks if (index := self._find_index(each)) is not None}

    def toggle_bookmark(self, index: int) -> bool:
        """Return whether the tick at `index` is now bookmarked."""
        times = self._timeline.get_series(Series.TIME)
        existing = {each for each in self._bookmarks if self._find_index(each) == index}
        changed = existing or {Bookmark(float(times[index]), index - int(times.searchsorted(times[index])))}
        self._bookmarks.symmetric_difference_update(changed)
        try:
            for bookmark in changed:
                (remove_bookmark if existing else add_bookmark)(self._match_id, bookmark)
            self.error = ""
        except InputError as error:
            self.error = str(error)
        return not existing

    @cached_property
    def _match_id(self) -> str:
        return find_match_id(self._timeline.match, self._timeline[0].quotes.time)

    @cached_property
    def _bookmarks(self) -> set[Bookmark]:
        try:
            return load_bookmarks(self._match_id)
        except InputError as error:
            self.error = str(error)
            return set()

    def _find_index(self, bookmark: Bookmark) -> int | None:
        """Return the bookmark's tick or, if this source has none at that time, the next one."""
        times = self._timeline.get_series(Series.TIME)
        index = int(times.searchsorted(bookmark.time)) + bookmark.ordinal
        return index if bookmark.time >= times[0] and index < len(times) else None
