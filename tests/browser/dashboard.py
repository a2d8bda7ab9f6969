"""Finds things on the dashboard."""


def tile(page, name):
    return page.locator(f"dt:text-is('{name}') + dd")
