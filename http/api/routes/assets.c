/* The routes that serve a built-in file. */
#include "http/api/assets.h"

#include "http/api/route.h"

static const char *type_of(const char *name) {
    static const struct {
        const char *ending, *type;
    } types[] = {{".html", "text/html; charset=utf-8"},
                 {".css", "text/css; charset=utf-8"},
                 {".js", "text/javascript; charset=utf-8"},
                 {".svg", "image/svg+xml"}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(strrchr(name, '.'), types[i].ending) == 0) return types[i].type;
    return "application/json";
}

static bool serve(struct exchange *exchange, struct text name, struct error *err) {
    const struct asset *asset = assets;
    while (asset->name && !text_is(name, asset->name)) asset++;
    if (!asset->name)
        return error_set(err, ERR_NOT_FOUND, "there is no file %.*s", TEXT_SHOWN(name));
    exchange->content_type = type_of(asset->name);
    exchange_add_header(exchange, "Content-Security-Policy",
                        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                        "connect-src 'self'; base-uri 'none'; form-action 'none'; "
                        "frame-ancestors 'none'; require-trusted-types-for 'script'");
    exchange_add_header(exchange, "Referrer-Policy", "no-referrer");
    buffer_add_text(&exchange->reply, asset->bytes);
    return buffer_check(&exchange->reply, err);
}

bool route_dashboard(struct call *call, struct error *err) {
    return serve(call->exchange, TEXT("index.html"), err);
}

bool route_web_file(struct call *call, struct error *err) {
    return serve(call->exchange, call->id, err);
}

bool route_openapi(struct call *call, struct error *err) {
    return serve(call->exchange, TEXT("openapi.json"), err);
}
