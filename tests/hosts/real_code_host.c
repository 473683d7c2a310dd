/* Debian's Lua, jansson or SQLite, with lull as its allocator and a free that does nothing. Each thread keeps one
 * state for the whole run, and checks each round's result against arithmetic. */
#include <err.h>
#include <jansson.h>
#include <lua5.4/lauxlib.h>
#include <lua5.4/lua.h>
#include <lua5.4/lualib.h>
#include <lull.h>
#include <sqlite3.h>
#include <string.h>

enum { THREADS = 3, ITEMS = 300, PHASES = 4, MIB = 1 << 20 };

/* A round replaces the state's items by the numbers from `round` on, and returns their sum. */
typedef struct library {
    const char *name;
    void *(*open)(void);
    long long (*run)(void *state, int round);
} library;

static void forget(void *unused)
{
    (void)unused;
}

static void *allocate_for_lua(void *context, void *block, size_t before, size_t after)
{
    (void)context, (void)before;
    return after ? lull_realloc(block, after) : NULL;
}

static void *open_lua(void)
{
    static const char script[] =
        "local kept = {}\n"
        "function round(first, count)\n"
        "  local source = coroutine.wrap(function() for i = 0, count - 1 do coroutine.yield(first + i) end end)\n"
        "  for i = 1, count do\n"
        "    local text = ('x'):rep(i % 90) .. source()\n"
        "    kept['key' .. i] = setmetatable({}, {__index = function() return text end})\n"
        "  end\n"
        "  local words = {}\n"
        "  for _, item in pairs(kept) do words[#words + 1] = item.text:match('%d+') end\n"
        "  table.sort(words)\n"
        "  return load('return ' .. table.concat(words, '+'))()\n"
        "end";
    lua_State *lua = lua_newstate(allocate_for_lua, NULL);
    luaL_openlibs(lua);
    if (luaL_dostring(lua, script))
        errx(1, "%s", lua_tostring(lua, -1));
    return lua;
}

static long long run_lua(void *lua, int round)
{
    lua_settop(lua, 0);
    lua_getglobal(lua, "round");
    lua_pushinteger(lua, round);
    lua_pushinteger(lua, ITEMS);
    if (lua_pcall(lua, 2, 1, 0))
        errx(1, "%s", lua_tostring(lua, -1));
    return lua_tointeger(lua, -1);
}

static void *open_jansson(void)
{
    return json_object();
}

static long long run_jansson(void *kept, int round)
{
    for (int i = 0; i < ITEMS; i++)
        json_object_set_new(kept, json_string_value(json_sprintf("key %d", i)),
                            json_pack("{s:[i,s,b]}", "item", round + i, "some text", i % 2));
    json_t *copy = json_loads(json_dumps(kept, JSON_SORT_KEYS), 0, NULL), *value;
    if (!json_equal(copy, kept))
        errx(1, "the document has changed in round %d", round);
    long long sum = 0;
    const char *key;
    json_object_foreach(copy, key, value) sum += json_integer_value(json_array_get(json_object_get(value, "item"), 0));
    return sum;
}

static void *allocate_for_sqlite(int bytes)
{
    return lull_malloc((size_t)bytes);
}

static void *resize_for_sqlite(void *block, int bytes)
{
    return lull_realloc(block, (size_t)bytes);
}

static int size_for_sqlite(void *block)
{
    return (int)lull_size_of(block);
}

static int round_for_sqlite(int bytes)
{
    return bytes;
}

static int start_for_sqlite(void *unused)
{
    return (void)unused, SQLITE_OK;
}

static int note_sum(void *sum, int columns, char **values, char **names)
{
    (void)columns, (void)names;
    *(long long *)sum = strtoll(values[0], NULL, 10);
    return 0;
}

static long long execute(sqlite3 *database, const char *statements)
{
    long long sum = 0;
    if (sqlite3_exec(database, statements, note_sum, &sum, NULL) != SQLITE_OK)
        errx(1, "%s", sqlite3_errmsg(database));
    return sum;
}

static void *open_sqlite(void)
{
    sqlite3 *database;
    if (sqlite3_open(":memory:", &database) != SQLITE_OK)
        errx(1, "cannot open a database");
    execute(database, "PRAGMA temp_store = MEMORY; CREATE TABLE items(key INTEGER PRIMARY KEY, number, text);"
                      "CREATE INDEX by_text ON items(text)");
    return database;
}

static long long run_sqlite(void *database, int round)
{
    return execute(
        database,
        sqlite3_mprintf("WITH RECURSIVE keys(key) AS (SELECT 0 UNION ALL SELECT key + 1 FROM keys LIMIT %d) "
                        "REPLACE INTO items SELECT key, key + %d, printf('%%0*d', key, key + %d) FROM keys;"
                        "SELECT sum(one.number) FROM (SELECT DISTINCT number, text FROM items ORDER BY -number) AS one "
                        "JOIN items USING (text) WHERE CAST(text AS INTEGER) = items.number "
                        "AND (SELECT * FROM pragma_integrity_check) = 'ok'",
                        ITEMS, round, round));
}

static const library libraries[] = {
    {"lua", open_lua, run_lua}, {"jansson", open_jansson, run_jansson}, {"sqlite", open_sqlite, run_sqlite}};
static const library *chosen;
static uint64_t bytes_per_phase, live[PHASES];
static pthread_barrier_t between_phases;

static void *serve(void *unused)
{
    void *state = chosen->open();
    for (int phase = 0, round = 0; phase < PHASES; phase++) {
        do {
            long long sum = chosen->run(state, ++round);
            if (sum != (long long)ITEMS * round + ITEMS * (ITEMS - 1) / 2)
                errx(1, "round %d gave %lld", round, sum);
        } while (lull_stats_get().allocated_bytes < (phase + 1) * bytes_per_phase);
        if (pthread_barrier_wait(&between_phases)) {
            lull_collect();
            live[phase] = lull_stats_get().marked_bytes;
        }
        pthread_barrier_wait(&between_phases);
    }
    return unused;
}

int main(int count, char **words)
{
    for (size_t i = 0; count == 3 && i < sizeof libraries / sizeof *libraries; i++)
        chosen = strcmp(words[1], libraries[i].name) == 0 ? &libraries[i] : chosen;
    if (!chosen)
        errx(2, "usage: real_code_host lua|jansson|sqlite MEBIBYTES-TO-ALLOCATE");
    bytes_per_phase = strtoull(words[2], NULL, 10) * MIB / PHASES;
    json_set_alloc_funcs(lull_malloc, forget);
    json_object_seed(1);
    sqlite3_mem_methods methods = {allocate_for_sqlite,
                                   forget,
                                   resize_for_sqlite,
                                   size_for_sqlite,
                                   round_for_sqlite,
                                   start_for_sqlite,
                                   forget,
                                   NULL};
    if (sqlite3_config(SQLITE_CONFIG_MALLOC, &methods) != SQLITE_OK)
        errx(1, "SQLite refuses the allocator");

    pthread_barrier_init(&between_phases, NULL, THREADS);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, serve, NULL) != 0)
            errx(1, "cannot start a thread");
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    lull_stats stats = lull_stats_get();
    printf("%zu MiB allocated, %zu cycles, %zu full pauses; %zu KiB alive at first, and %zu KiB at last\n",
           (size_t)stats.allocated_bytes / MIB, (size_t)stats.concurrent_cycles, (size_t)stats.full_pauses,
           (size_t)live[0] / 1024, (size_t)live[PHASES - 1] / 1024);
    if (stats.concurrent_cycles + stats.full_pauses <= PHASES)
        errx(1, "nothing was collected while the library ran");
    if (!live[0] || live[PHASES - 1] > live[0] + 2 * (uint64_t)MIB)
        errx(1, "live bytes grow");
}
