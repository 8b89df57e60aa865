#include "symbolize/dwarf/entries.h"

#include <dwarf.h>
#include <stdint.h>
#include <string.h>

/* libdw 0.188 takes a reference into DWARF 5's shared file for one into the unit itself. */
static Dwarf_Die *follow(Dwarf_Attribute *link, Dwarf_Die *linked)
{
    uint64_t offset = 0;
    if (link->form != DW_FORM_ref_sup4 && link->form != DW_FORM_ref_sup8)
        return dwarf_formref_die(link, linked);
    memcpy(&offset, link->valp, link->form == DW_FORM_ref_sup4 ? 4 : 8);
    return dwarf_offdie(dwarf_getalt(dwarf_cu_getdwarf(link->cu)), offset, linked);
}

static Dwarf_Attribute *find(Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute)
{
    enum { MOST_LINKS = 16 };
    Dwarf_Die origin;
    for (int links = 0; die && links < MOST_LINKS; links++, die = follow(attribute, &origin)) {
        if (dwarf_attr(die, name, attribute))
            return attribute;
        if (!dwarf_attr(die, DW_AT_abstract_origin, attribute) &&
            !dwarf_attr(die, DW_AT_specification, attribute))
            break;
    }
    return NULL;
}

const char *entry_text(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(find(die, name, &attribute));
}

Dwarf_Word entry_number(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return number;
}

Dwarf_Word entry_first_line(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(find(function, DW_AT_decl_line, &attribute), &number);
    return number;
}

Dwarf_Die *entry_link(Dwarf_Die *die, unsigned name, Dwarf_Die *linked)
{
    Dwarf_Attribute attribute;
    return find(die, name, &attribute) ? follow(&attribute, linked) : NULL;
}
