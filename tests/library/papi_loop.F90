! papi_loop EVENT counts a loop of 1000 rounds and one of 3000 through PAPI. It prints the counts,
! and the name and description of the event.
#include "fpapi.h"
program papi_loop
  implicit none
  integer :: set = PAPI_NULL, version = PAPI_VER_CURRENT
  integer :: check, code, terms, flags, domain
  integer(8) :: short(1), long(1)
  character(PAPI_MAX_STR_LEN) :: event, symbol, text, label, note

  call get_command_argument(1, event)
  call PAPIF_library_init(version)
  if (version /= PAPI_VER_CURRENT) stop 1
  call PAPIF_create_eventset(set, check)
  call PAPIF_add_named_event(set, 'NO_SUCH_EVENT', check)
  if (check /= PAPI_ENOEVNT) stop 2
  call PAPIF_event_name_to_code(event, code, check)
  if (check /= PAPI_OK .or. (event == 'PAPI_TOT_INS' .neqv. code == PAPI_TOT_INS)) stop 3
  call PAPIF_add_event(set, code, check)
  call PAPIF_get_domain(set, domain, PAPI_DOMAIN, check)
  if (check /= PAPI_OK .or. domain /= PAPI_DOM_USER) stop 4
  call measure(1000, short)
  call measure(3000, long)
  call PAPIF_get_event_info(code, symbol, text, label, terms, note, flags, check)
  print '(i0, 1x, i0, 2(1x, a))', short, long, trim(symbol), trim(text)
  call PAPIF_shutdown()

contains

  subroutine measure(rounds, values)
    integer :: rounds
    integer(8) :: values(1)
    call PAPIF_start(set, check)
    if (check /= PAPI_OK) stop 5
    call known_loop(rounds)
    call PAPIF_stop(set, values, check)
    if (check /= PAPI_OK) stop 6
  end subroutine
end program
