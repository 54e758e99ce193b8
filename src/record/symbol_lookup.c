#include "record/symbol_lookup.h"

#include <elfutils/libdwfl.h>
#include <limits.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/suggest.h"
#include "binary/demangle.h"

/* Where several symbols have the name, the highest rank wins. */
enum { RANK_CURRENT_VERSION = 1, RANK_GLOBAL = 2, RANK_IN_PROGRAM = 4, RANK_FOUND = 8 };

struct search {
    const char *name;
    const char *program; /* its module's name; NULL if there is only one module */
    unsigned rank;
    bool ambiguous;
    Dwfl_Module *module;
    GElf_Sym symbol;
    GElf_Addr address;
    struct precip_suggestion suggestion;
    char *nearest; /* keeps a demangled suggestion alive */
};

static void end_search(struct search *search)
{
    free(search->nearest);
}

static void end_session(Dwfl **session)
{
    dwfl_end(*session);
}

static bool has_name(struct search *search, const char *raw)
{
    size_t length = strcspn(raw, "@");
    if (!strncmp(raw, search->name, length) && !search->name[length])
        return true;
    precip_autofree char *plain = demangle_applies(raw) ? demangle(raw) : NULL;
    if (plain && !strcmp(plain, search->name))
        return true;
    precip_suggestion_offer(&search->suggestion, plain ? plain : raw);
    if (plain && search->suggestion.best == plain) {
        free(search->nearest);
        search->nearest = precip_move(&plain);
    }
    return false;
}

/* .symtab writes an old version as name@VERSION; .dynsym marks it in a table of its own. */
static bool is_old_version(Elf *elf, const char *raw, int position)
{
    enum { VERSION_HIDDEN = 0x8000 };
    GElf_Shdr header;
    GElf_Versym version = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        if (header.sh_type == SHT_SYMTAB)
            return strchr(raw, '@') && !strstr(raw, "@@");
        if (header.sh_type == SHT_GNU_versym)
            gelf_getversym(elf_getdata(section, NULL), position, &version);
    }
    return version & VERSION_HIDDEN;
}

static int search_module(Dwfl_Module *module, __attribute__((unused)) void **data, const char *module_name,
                         __attribute__((unused)) Dwarf_Addr base, void *context)
{
    struct search *search = context;
    unsigned module_rank =
        RANK_FOUND | (search->program && !strcmp(module_name, search->program) ? RANK_IN_PROGRAM : 0);
    for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        Elf *elf;
        const char *raw = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, &elf, NULL);
        if (!raw || !*raw || symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS || !has_name(search, raw))
            continue;
        unsigned rank = module_rank | (GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? 0 : RANK_GLOBAL) |
                        (is_old_version(elf, raw, i) ? 0 : RANK_CURRENT_VERSION);
        if (rank < search->rank)
            continue;
        search->ambiguous = rank == search->rank && (search->ambiguous || address != search->address);
        search->rank = rank;
        search->module = module;
        search->symbol = symbol;
        search->address = address;
    }
    return search->rank & RANK_IN_PROGRAM ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* False if no executable segment holds the address. */
static bool find_code_offset(Dwfl_Module *module, GElf_Addr address, uint64_t *offset)
{
    GElf_Addr bias;
    GElf_Phdr segment;
    Elf *elf = dwfl_module_getelf(module, &bias);
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            address - bias - segment.p_vaddr < segment.p_filesz) {
            *offset = address - bias - segment.p_vaddr + segment.p_offset;
            return true;
        }
    return false;
}

static struct precip_error *look_up(Dwfl *session, const char *program, const char *where, const char *name,
                                    struct found_symbol *found)
{
    precip_scoped(end_search) struct search search = {name, program, .suggestion.typed = name};
    dwfl_report_end(session, NULL, NULL);
    dwfl_getmodules(session, search_module, &search, 0);
    if (!search.rank && search.suggestion.best)
        return precip_error_new(ENOENT, "%s has no symbol '%s'; did you mean '%s'?", where, name,
                                search.suggestion.best);
    if (!search.rank)
        return precip_error_new(ENOENT,
                                "%s has no symbol '%s'; it may be stripped, optimised away, or in a library, where "
                                "only a running process (-p) can be watched",
                                where, name);
    if (search.ambiguous)
        return precip_error_new(EINVAL, "%s has several symbols '%s'; give a mangled name or a number", where, name);
    int type = GELF_ST_TYPE(search.symbol.st_info);
    if (type == STT_TLS)
        return precip_error_new(EINVAL, "%s is thread-local, so it has no one address", name);
    if (type == STT_GNU_IFUNC)
        return precip_error_new(EINVAL, "%s only chooses among variants for different processors; name one of those",
                                name);
    *found = (struct found_symbol){search.address, search.symbol.st_size, 0, false};
    found->is_code = type != STT_OBJECT && find_code_offset(search.module, search.address, &found->file_offset);
    return NULL;
}

struct precip_error *symbol_lookup_in_file(const char *path, const char *name, struct found_symbol *found)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    precip_autoclose int fd = precip_open_regular(path);
    if (fd < 0)
        return precip_error_errno("cannot open %s", path);
    precip_scoped(end_session) Dwfl *session = dwfl_begin(&callbacks);
    if (!dwfl_report_elf(session, path, path, fd, 0, true))
        return precip_error_new(ENOEXEC, "cannot read the symbols of %s: %s", path, dwfl_errmsg(-1));
    precip_move_fd(&fd);
    return look_up(session, NULL, path, name, found);
}

/* The process may see other files than we do. */
static int open_in_process(Dwfl_Module *module, void **pid, const char *name, Dwarf_Addr base, char **path, Elf **elf)
{
    precip_autofree char *theirs = precip_format("/proc/%d/root%s", *(pid_t *)*pid, name);
    int fd = precip_open_regular(theirs);
    if (fd < 0)
        return dwfl_linux_proc_find_elf(module, pid, name, base, path, elf);
    *path = precip_move(&theirs);
    return fd;
}

static int set_pid(__attribute__((unused)) Dwfl_Module *module, void **data, __attribute__((unused)) const char *name,
                   __attribute__((unused)) Dwarf_Addr base, void *pid)
{
    *data = pid;
    return DWARF_CB_OK;
}

struct precip_error *symbol_lookup_in_process(pid_t pid, const char *name, struct found_symbol *found)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = open_in_process,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    precip_autofree char *link = precip_format("/proc/%d/exe", pid), *where = precip_format("process %d", pid);
    char program[PATH_MAX] = "";
    precip_scoped(end_session) Dwfl *session = dwfl_begin(&callbacks);
    if (readlink(link, program, sizeof(program) - 1) < 0 || dwfl_linux_proc_report(session, pid))
        return precip_error_errno("cannot read the mappings of %s", where);
    dwfl_getmodules(session, set_pid, &pid, 0);
    return look_up(session, program, where, name, found);
}
