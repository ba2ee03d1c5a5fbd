"""Playwright's page, made so that a test cannot read it before it is drawn."""

from playwright import sync_api

PATIENCE_MS = 120_000
UNTIL_DRAWN = """(async () => {
    // By the end of a frame, the page has heard of each change in its address, size or colours.
    do await new Promise((resume) => requestAnimationFrame(() => setTimeout(resume)));
    while (document.querySelector("main")?.ariaBusy === "true");
})()"""

sync_api.expect.set_options(timeout=PATIENCE_MS)


class Waiting:
    """A page, its keyboard or a locator. Each call returns only once the page is drawn again."""

    def __init__(self, target, page):
        self.target, self.page = target, page

    def __getattr__(self, name):
        found = getattr(self.target, name)
        if not callable(found):
            return self._wrap(found)

        def call(*arguments, **options):
            result = found(*arguments, **options)
            if not isinstance(result, sync_api.Locator):  # making one does not touch the page
                self.page.wait_for_function(f"() => {UNTIL_DRAWN}.then(() => true)")
            return self._wrap(result)

        return call

    def _wrap(self, value):
        is_part = isinstance(value, sync_api.Locator | sync_api.Keyboard)
        return Waiting(value, self.page) if is_part else value


def expect(locator):
    return sync_api.expect(locator.target)
