"""deploy/bots.txt catches declared bots, and no person's browser."""

from pathlib import Path

from clicks import click
from server import DAY, lines

BOTS_FILE = Path(__file__).parents[2] / "deploy" / "bots.txt"
WEBKIT = "AppleWebKit/537.36 (KHTML, like Gecko)"
WINDOWS = f"Mozilla/5.0 (Windows NT 10.0; Win64; x64) {WEBKIT} Chrome/131.0.0.0 Safari/537.36"
IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148"


def android(model, more=""):
    return f"Mozilla/5.0 (Linux; Android 13; {model}) {WEBKIT} Chrome/131 Mobile Safari/537 {more}"


PEOPLE = [
    WINDOWS,
    *(f"{WINDOWS} {more}" for more in ("Edg/131.0", "OPR/115.0", "YaBrowser/24.12 Yowser/2.5")),
    f"{WINDOWS} Slack/4.41 Electron/33.2",
    "Mozilla/5.0 (X11; Ubuntu; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0",
    "Mozilla/5.0 (compatible; MSIE 10.0; Windows NT 6.2; Trident/6.0)",
    "Mozilla/5.0 (PlayStation; PlayStation 5/2.26) AppleWebKit/605.1.15 Version/13.0",
    "Opera/9.80 (Android; Opera Mini/36.2/191.3; U; en) Presto/2.12 Version/12.16",
    "Lynx/2.9.0 libwww-FM/2.14",
    *(
        f"{IPHONE} {app}"
        for app in (
            "Version/18.1 Safari/604.1",
            "GSA/345.0 Safari/604.1",
            "[FBAN/FBIOS;FBAV/491.0;FBLC/en_GB]",
            "Instagram 360.0 (iPhone16,1; iOS 18_1)",
            "Twitter for iPhone/10.68",
            "[Pinterest/iOS]",
            "DuckDuckGo/7",
            "BingSapphire/30.1",
        )
    ),
    *(android(m) for m in ("K", "CUBOT", "CUBOT X30", "CUBOT_NOTE_20 Build/QP1A; wv", "Ruby")),
    android("Pixel 8", "Telegram-Android/11.5 (Cubot KingKong 9; Android 13)"),
    android("P80", "[FB_IAB/FB4A;FBMF/CUBOT;FBBD/CUBOT;FBDV/P80]"),
    android("SM-S918B", "SamsungBrowser/27.0 WhatsApp/2.24"),
    "Dalvik/2.1.0 (Linux; U; Android 11; CUBOT MAX 3 Build/RP1A)",
    "SpiderSolitaire/5.2 CFNetwork/1568.200 Darwin/24.1.0",
    "Spider Solitaire/5.2 (iPad; iOS 18.1)",
    "Spider/5.2 CFNetwork/1568.200 Darwin/24.1.0",
    "Robot/3.1 CFNetwork/1568.200 Darwin/24.1.0",
    "DungeonCrawler/2.0 CFNetwork/1568.200 Darwin/24.1.0",
    "okhttp/4.12.0",
    None,
]
BOTS = [
    "Mozilla/5.0 (compatible; Googlebot/2.1; +http://search.example/bot.html)",
    android("Nexus 5X", "(compatible; AdsBot-Google-Mobile)"),
    f"Mozilla/5.0 {WEBKIT} (compatible; bingbot/2.0)",
    android("K", "(compatible; Bytespider; feedback@search.example)"),
    android("K", "(compatible;PetalBot)"),
    "Mozilla/5.0 (compatible; ExampleCrawler)",
    "Example web spider/4.0(+https://search.example/help)",
    "Example Bot 1.0 (+https://example.com)",
    "Googlebot-Image/1.0",
    "Mediapartners-Google",
    "facebookexternalhit/1.1",
    "Slackbot-LinkExpanding 1.0",
    "TelegramBot (like TwitterBot)",
    "WhatsApp/2.23.20.0 A",
    WINDOWS.replace("Chrome", "HeadlessChrome"),
    f"{WINDOWS} Chrome-Lighthouse",
    "Mozilla/5.0 (Unknown; Linux x86_64) PhantomJS/2.1.1",
    "Pingdom.com_bot_version_1.4",
    *"curl/8.5.0 Wget/1.21 python-requests/2.32 Python-urllib/3.12 Go-http-client/2.0".split(),
    *"Java/21.0.2 Scrapy/2.11 axios/1.7 node libwww-perl/6.77".split(),
]


def test_it_tells_bots_from_people(new):
    server = new({"rules": {"agents": str(BOTS_FILE)}}).start()
    agents = PEOPLE + BOTS
    body = lines(click(ad=number, agent=agent) for number, agent in enumerate(agents))
    assert server.call("POST", "/v1/clicks", body).status == 202
    server.compact()
    series = server.get("/v1/clicks", {**DAY, "granularity": "total", "groupBy": "ad"})["series"]
    assert len(series) == len(agents)
    assert {agents[s["ad"]] for s in series if s["invalid"]} == set(BOTS)
