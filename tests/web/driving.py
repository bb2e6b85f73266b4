"""What a user does on the page."""

from urllib.parse import quote

from playwright.sync_api import expect

MARKUP = '<img src=x onerror="alert(1)"> 12345678901234567890'


def press(scope, name):
    """A button ignores a click while its last action is under way."""
    button = scope.get_by_role("button", name=name, exact=True)
    expect(button).not_to_have_attribute("aria-busy", "true")
    button.click()


def follow(scope, name):
    scope.get_by_role("link", name=name, exact=True).first.click()


def labelled(scope, name):
    return scope.get_by_label(name, exact=True)


def fact(page, name):
    return page.locator(f"dt:text-is('{name}') + dd")


def expect_status(page, status):
    expect(page.locator(".heading .badge")).to_have_text(status)


def choose_file(page, file, **options):
    page.goto("/#/upload")
    labelled(page, "Files").set_input_files(file)
    for name, value in options.items():
        labelled(page, name).check() if value is True else labelled(page, name).fill(value)


def upload(page, file, **options):
    choose_file(page, file, **options)
    press(page, "Upload and ingest")


def open_graph(page, graph, tab="run"):
    page.goto(f"/#/graphs/{quote(graph, safe='')}?tab={tab}")


def choose(page, graph, algorithm):
    open_graph(page, graph)
    labelled(page, "Algorithm").select_option(algorithm)
    page.get_by_text("Workers and checkpoints").click()


def find(page, key):
    labelled(page, "Find a vertex").fill(key)
    page.keyboard.press("Enter")


def vertices(page, card="Results"):
    return page.get_by_role("region", name=card, exact=True).locator("tbody a")


def fault(page, label):
    """The message beside the field with this label."""
    return page.locator(".field, .item, .drop").filter(has=labelled(page, label)).last.get_by_role("alert")


def expect_no_overflow(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
