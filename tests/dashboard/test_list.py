"""The list of models, and what a server without any shows."""

import os
import re
import subprocess
import sysconfig

from playwright.sync_api import expect

from tests.dashboard.browsing import create, give_key, teach
from tests.faults.tampering import OnSqlite
from tests.support.jobs import payments, plane
from tests.support.servers import clean_environment


def test_300_models_have_a_total_a_search_and_a_way_back(visit, start_server):
    server = start_server()
    names = [f"{word}-{number}" for word in ("apple", "Mango", "zebra") for number in range(100)]
    for name in names:
        create(server, name)
    page = visit(server)
    shown, total = page.locator("tbody th"), page.locator(".heading p")

    def follow(link):
        page.get_by_role("link", name=link, exact=True).click()

    expect(total).to_have_text("300 models")
    expect(shown).to_have_text(names[:50])
    for link, start in [("Next page", 50), ("Next page", 100), ("Previous page", 50)]:
        follow(link)
        expect(shown).to_have_text(names[start : start + 50])
    follow("apple-60")
    follow("Models")
    expect(shown).to_have_text(names[50:100])

    page.get_by_label("Search").press_sequentially("mANGO")
    expect(total).to_have_text("100 of 300 models")
    follow("Next page")
    expect(shown).to_have_text(names[150:200])
    page.get_by_label("Search").fill("pear")
    expect(page.locator(".models")).to_have_text("No model matches.")


def test_models_are_filtered_and_sorted_by_verdict(visit, server):
    def listed(number):
        verdict = {"tone": "good" if number % 2 else "bad", "answer": "So", "reason": "Why"}
        return {"name": f"m{number}", "samples": 1, "recent_accuracy": 1, "verdict": verdict}

    page = visit(server)
    page.route(
        "**/v1/models", lambda route: route.fulfill(json={"models": [*map(listed, range(62))]})
    )
    shown = page.locator("tbody th")
    bad, good = ([f"m{number}" for number in range(start, 62, 2)] for start in (0, 1))
    page.get_by_role("link", name="Show all 31").click()
    expect(shown).to_have_text(bad)
    page.get_by_label("Verdict").select_option("Good")
    expect(shown).to_have_text(good)
    page.get_by_label("Verdict").select_option("All verdicts")
    page.get_by_label("Order").select_option("By verdict")
    expect(shown).to_have_text((bad + good)[:50])
    page.get_by_role("link", name="Next page").click()
    expect(shown).to_have_text((bad + good)[50:])


def test_a_damaged_models_row_says_so_and_the_others_stand(visit, start_server, tmp_path):
    store = OnSqlite(tmp_path)
    server = start_server(store=store.url)
    teach(server, "sound", plane(300))
    teach(server, "rare", payments(300))
    teach(server, "broken", plane(50))
    server.kill()
    store.change_snapshot("broken", lambda data: data[: len(data) // 2])
    page = visit(server.start(), "#model=broken", failing=["500"])
    expect(page.locator("#notice")).to_contain_text("Model 'broken' is out of service")
    page.get_by_role("link", name="Pocketron").click()
    statuses = page.locator("tbody .status")
    expect(statuses).to_contain_text(["fails its checksum", "Too early", "Ahead by"])
    expect(statuses).to_have_class(["status bad", "status neutral", "status good"])


def test_the_welcome_commands_work_with_a_key_on_another_port(visit, start_server, tmp_path):
    server = start_server(learn_keys="teacher")
    page = visit(server, failing=["401"])
    give_key(page, "teacher")
    commands = page.locator(".view code")
    expect(commands).to_have_text([re.compile(f"^{it} ") for it in ("export", "curl", "pocketron")])
    script = "\n".join(commands.all_inner_texts()).replace("…", "teacher")
    (tmp_path / "FILE.csv").write_text("amount,label\n1.5,fine\n90,fraud\n")
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    subprocess.run(
        ["sh", "-e", "-c", script.replace("FILE", "FILE.csv")],
        cwd=tmp_path,
        env=clean_environment() | {"PATH": path},
        check=True,
    )
    expect(page.locator("tbody th")).to_have_text(["first", "MODEL"])
