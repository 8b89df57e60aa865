#include "unit.h"

#include <fcntl.h>

#include "base/text.h"
#include "support.h"
#include "symbolize/demangle.h"
#include "symbolize/elf/golang.h"
#include "symbolize/jit/jit.h"
#include "symbolize/kernel.h"

static void check_escape(const char *text, enum text_safety safety, const char *expected)
{
    AUTO_FREE char *escaped = text_escape(text, safety);
    assert_string_equal(escaped, expected);
}

TEST(nothing_that_a_terminal_acts_on_survives_escaping)
{
    check_escape("a\033[2Jb\n", TEXT_PRINTABLE, "a\\x1b[2Jb\\x0a");
    check_escape("\xc2\x9b", TEXT_PRINTABLE, "\\xc2\\x9b");
    check_escape((const char[]){'\xe2', '\x80', '\xae', 0}, TEXT_PRINTABLE, "\\xe2\\x80\\xae");
    check_escape("größe", TEXT_PRINTABLE, "größe");
    check_escape("ö", TEXT_ASCII, "\\xc3\\xb6");
    check_escape("\n\xff\xc0\x80\xed\xa0\x80\xe2\x82", TEXT_VALID,
                 "\n\\xff\\xc0\\x80\\xed\\xa0\\x80\\xe2\\x82");
}

static void check_demangle(const char *name, bool whole, const char *expected)
{
    AUTO_FREE char *plain = demangle(name, whole);
    assert_string_equal(plain, expected);
}

TEST(cpp_and_rust_names_are_demangled)
{
    check_demangle("_ZN2ns9partitionIdEEvPT_", false, "ns::partition<double>");
    check_demangle("_ZN2ns3runEi", true, "ns::run(int)");
    check_demangle("_ZN2ns3runEi.cold", false, "ns::run.cold");
    check_demangle("_Znwm@plt", false, "operator new@plt");
    check_demangle("_ZN4core3fmt5write17h0123456789abcdefE", false, "core::fmt::write");
    check_demangle("_ZN36_$LT$T$u20$as$u20$core..any..Any$GT$7type_id17h0123456789abcdefE.llvm.42",
                   false, "<T as core::any::Any>::type_id");
    check_demangle("_RNvNtCs1234_7mycrate3foo3bar", false, "mycrate::foo::bar");
    check_demangle("_Z9short", false, "_Z9short");
}

TEST(d_ocaml_java_and_dotnet_names_are_demangled)
{
    check_demangle("_D5mymod3hotFiZi", false, "mymod.hot");
    check_demangle("_D5mymod3hotFPFiZvZi", true, "mymod.hot(void(int) function)");
    check_demangle("_D5mymod3hotFPFiZvZi", false, "mymod.hot");
    check_demangle("_Dmain", false, "D main");
    check_demangle("_DYNAMIC", false, "_DYNAMIC");
    check_demangle("camlStdlib__List__map_482", false, "Stdlib.List.map");
    check_demangle("camlParser.$3e$3e$3d_77", false, "Parser.>>=");
    check_demangle("caml_call_gc", false, "caml_call_gc");
    check_demangle("int[] a.B$C.sort(int[], java.lang.String)", false, "a.B$C.sort");
    check_demangle("void a.B.<init>(int)", true, "a.B.<init>(int)");
    check_demangle("int64 [P] Shop.P::Hot(int32)", false, "Shop.P.Hot");
    check_demangle("instance class [Core]S[] [Core] List`1[S]::Get(!0)", true, "List`1[S].Get(!0)");
    assert_int_equal(length_without_tier("void [P] A::B()[QuickJitted]"),
                     strlen("void [P] A::B()"));
    check_demangle("Ljava/util/HashMap;::resize", false, "java.util.HashMap.resize");
    check_demangle("Ljava/lang/String;hashCode()I", false, "java.lang.String.hashCode");
    check_demangle("StubRoutines (2)", false, "StubRoutines (2)");
    check_demangle("JS:*spin /a.js:1:14", false, "JS:*spin /a.js:1:14");
}

static const char *name_at(const struct symtab *table, uint64_t address)
{
    const struct symbol *symbol = symtab_find(table, address);
    return symbol ? symtab_name(table, symbol) : "(none)";
}

static void add(struct symtab *table, uint64_t start, uint32_t size, unsigned rank,
                const char *name)
{
    symtab_add(table, (struct symbol){start, size ? size : 0x1000, 0, rank, !size}, name,
               strlen(name));
}

TEST(an_address_gets_the_symbol_that_covers_it_and_never_a_neighbour)
{
    CLEANUP(symtab_free) struct symtab table = {0};
    add(&table, 0x200, 0, RANK_GLOBAL, "in_assembly");
    add(&table, 0x100, 0x40, RANK_GLOBAL, "__libc_malloc");
    add(&table, 0x100, 0x40, RANK_WEAK, "malloc");
    add(&table, 0x100, 0x40, RANK_UNNAMED, "");
    add(&table, 0x120, 0, RANK_LABEL, "again");
    add(&table, 0x280, 0x10, RANK_UNNAMED, "");
    symtab_finish(&table);
    assert_string_equal(name_at(&table, 0xff), "(none)");
    assert_string_equal(name_at(&table, 0x13f), "malloc");
    assert_string_equal(name_at(&table, 0x140), "(none)");
    assert_string_equal(name_at(&table, 0x27f), "in_assembly");
    assert_string_equal(name_at(&table, 0x280), "");
    assert_string_equal(name_at(&table, 0x290), "(none)");
}

static void read_kallsyms(const char *text, uint64_t text_address, struct symtab *table)
{
    AUTO_FCLOSE FILE *file = tmpfile();
    char path[64];
    fputs(text, file);
    fflush(file);
    text_format(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    *table = (struct symtab){0};
    kernel_read_symbols(open(path, O_RDONLY | O_CLOEXEC), "_text", text_address, table);
}

TEST(kallsyms_names_the_kernel_its_modules_and_bpf_programs)
{
    static const char text[] = "ffffffff81000000 T _text\n"
                               "ffffffff81000000 T startup\n"
                               "ffffffff81000100 t schedule\n"
                               "ffffffff82000000 D jiffies\n"
                               "ffffffffc0002000 t bpf_prog_12_f\t[bpf]\n"
                               "ffffffffc0001000 t xfs_read\t[xfs]\n";
    CLEANUP(symtab_free) struct symtab table;
    read_kallsyms(text, 0, &table);
    assert_string_equal(name_at(&table, 0xffffffff81000010), "startup");
    assert_string_equal(name_at(&table, 0xffffffff82000000), "(none)");
    assert_string_equal(name_at(&table, 0xffffffffc0001010), "xfs_read\t[xfs]");
    assert_string_equal(name_at(&table, 0xffffffffc0002010), "bpf_prog_12_f\t[bpf]");
    CLEANUP(symtab_free) struct symtab moved;
    read_kallsyms(text, 0xffffffff91000000, &moved);
    assert_string_equal(name_at(&moved, 0xffffffff91000110), "schedule");
    assert_string_equal(name_at(&moved, 0xffffffffd0001010), "(none)");
}

TEST(hidden_kernel_addresses_are_explained)
{
    CLEANUP(symtab_free) struct symtab table;
    read_kallsyms("0000000000000000 T _text\n0000000000000000 t schedule\n", 0, &table);
    assert_string_equal(name_at(&table, 0), "(none)");
    assert_non_null(strstr(table.problem, "kptr_restrict"));
}

static void parse_map(const char *text, struct symtab *table)
{
    AUTO_FCLOSE FILE *map = fmemopen((char *)text, strlen(text), "r");
    jit_parse(map, &(struct jit_selection){.most_bytes = SIZE_MAX}, table);
}

TEST(code_that_is_compiled_over_older_code_takes_its_place)
{
    CLEANUP(symtab_free) struct symtab table = {0};
    parse_map("1000 100 old\n2000 100 kept\n1080 100 new one\n3010 10 inner\n3000 100 outer\n",
              &table);
    assert_string_equal(name_at(&table, 0x1010), "(none)");
    assert_string_equal(name_at(&table, 0x1090), "new one");
    assert_string_equal(name_at(&table, 0x20ff), "kept");
    assert_string_equal(name_at(&table, 0x3011), "outer");
}

TEST(a_map_that_is_too_large_keeps_the_last_owner_of_each_sampled_address)
{
    CLEANUP(symtab_free) struct symtab table = {0};
    char text[] = "1000 10 old\n2000 10 unsampled\n3000 10 early\n4000 10 idle\n1000 10 new\n";
    uint64_t sampled[] = {0x1004, 0x300f};
    AUTO_FCLOSE FILE *map = fmemopen(text, strlen(text), "r");
    jit_parse(map, &(struct jit_selection){48, {{.items = sampled, .count = 2}}}, &table);
    assert_true(table.is_partial);
    assert_int_equal(table.symbols.count, 2);
    assert_string_equal(name_at(&table, 0x1004), "new");
    assert_string_equal(name_at(&table, 0x300f), "early");
}

TEST(lines_that_are_malformed_or_unfinished_are_skipped)
{
    CLEANUP(symtab_free) struct symtab table = {0};
    parse_map("junk\n\n10\n20 0 empty\n0x1000 0x10 java style\r\n2000 10 half writ", &table);
    assert_int_equal(table.symbols.count, 1);
    assert_string_equal(name_at(&table, 0x1000), "java style");
}

TEST(a_go_table_of_random_bytes_is_never_read_past_its_end)
{
    size_t accepted = 0;
    for (uint64_t round = 0; round < 2000; round++) {
        uint64_t random = seed_for(round);
        size_t size = 80 + random_below(&random, 200);
        AUTO_FREE uint8_t *data = memory_zeroed(size, 1);
        for (size_t i = 8; i < size; i += i < 72 ? 8 : 1)
            data[i] = (uint8_t)random_below(&random, i == 8                     ? 8
                                                     : random_below(&random, 2) ? 2
                                                                                : 256);
        memcpy(data, (uint8_t[]){0xf1, 0xff, 0xff, 0xff, 0, 0, 1, 8}, 8);
        CLEANUP(symtab_free) struct symtab symbols = {0};
        struct golang_table table;
        uint64_t frame_size;
        if (!golang_parse(&table, data, size, 0x1000))
            continue;
        accepted++;
        golang_read_symbols(&table, &symbols);
        assert_true(symbols.symbols.count <= table.count);
        ARRAY_EACH(symbol, symbols.symbols)
            golang_frame_at(&table, symbol->start, &frame_size);
    }
    assert_true(accepted > 500);
}

TEST(a_long_name_loses_its_arguments_and_then_its_scopes)
{
    static const char name[] = "std::vector<std::pair<int, long>, std::allocator<int> >::push_back";
    static const struct {
        const char *name;
        size_t width;
        const char *expected;
    } cases[] = {
        {name, 80, name},
        {name, 60, "std::vector<std::pair<>, std::allocator<> >::push_back"},
        {name, 30, "std::vector<>::push_back"},
        {name, 20, "vector<>::push_back"},
        {name, 12, "::push_back"},
        {"<u32 as core::fmt::Display>::fmt", 20, "u32::fmt"},
        {"app::run::<alloc::string::String>::{closure#0}", 10, "run::{closure#0}"},
        {"ns::Stream<char, Traits>::operator<<", 26, "ns::Stream<>::operator<<"},
        {"<alloc::vec::Vec<T> as core::ops::Drop>::drop", 44,
         "<alloc::vec::Vec<> as core::ops::Drop>::drop"},
        {"plain_c_function_name", 8, "plain_c_function_name"},
        {"plain_c_function.isra.0", 8, "plain_c_function.isra.0"},
        {"java.util.concurrent.ConcurrentHashMap.size", 26, ".ConcurrentHashMap.size"},
        {"java.util.ArrayList.<init>", 20, ".ArrayList.<init>"},
        {"render.<locals>.<listcomp>", 25, ".<locals>.<listcomp>"},
        {"render.<locals>.<listcomp>", 12, ".<listcomp>"},
        {"<module>", 6, "<module>"},
        {"block in <main>", 12, "block in <main>"},
        {"<class:Cart>", 8, "<class:Cart>"},
        {"Object.<anonymous>", 14, ".<anonymous>"},
        {"JS:*<anonymous> /a.js:1", 20, "JS:*<anonymous> /a.js:1"},
        {"Version#<=>", 8, "Version#<=>"},
        {"Cart.<clinit>", 10, ".<clinit>"},
        {"shop.List<shop.Item>.<init>", 18, "shop.List<>.<init>"},
        {"db::Table::scan(std::string const&, db::Key)::{lambda(db::Row&)#1}::operator()", 34,
         "::scan()::{lambda()#1}::operator()"},
        {"github.com/acme/store/btree.(*Tree).Insert.func1", 21, ".(*Tree).Insert.func1"},
        {"py::solve:/srv/app/model.py", 20, "solve:/srv/app/model.py"},
        {"数値::行列::計算", 12, "::行列::計算"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *text = shorten_name(cases[i].name, cases[i].width);
        assert_string_equal(text, cases[i].expected);
    }
}

RUN(CASE(code_that_is_compiled_over_older_code_takes_its_place),
    CASE(a_map_that_is_too_large_keeps_the_last_owner_of_each_sampled_address),
    CASE(lines_that_are_malformed_or_unfinished_are_skipped),
    CASE(a_go_table_of_random_bytes_is_never_read_past_its_end),
    CASE(a_long_name_loses_its_arguments_and_then_its_scopes),
    CASE(nothing_that_a_terminal_acts_on_survives_escaping), CASE(cpp_and_rust_names_are_demangled),
    CASE(d_ocaml_java_and_dotnet_names_are_demangled),
    CASE(an_address_gets_the_symbol_that_covers_it_and_never_a_neighbour),
    CASE(kallsyms_names_the_kernel_its_modules_and_bpf_programs),
    CASE(hidden_kernel_addresses_are_explained))
