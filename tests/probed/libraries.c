/* Uses much of the C library, libcrypto, zlib and SQLite, and prints what comes of it. The output
 * is the same in every run. */
#include <fnmatch.h>
#include <locale.h>
#include <openssl/bn.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/obj_mac.h>
#include <pthread.h>
#include <regex.h>
#include <setjmp.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>
#include <zlib.h>

enum { SIZE = 3000 };

static unsigned char input[SIZE], output[2 * SIZE];

static void print_bytes(const char *name, const unsigned char *bytes, size_t size)
{
    unsigned long sum = size;
    for (size_t i = 0; i < size; i++)
        sum = sum * 1099511628211 + bytes[i];
    printf("%s %lx\n", name, sum);
}

static int compare_bytes(const void *left, const void *right)
{
    return memcmp(left, right, 3);
}

static void use_strings(void)
{
    char *text = (char *)output;
    wchar_t wide[300];
    for (size_t size = 1; size < 290; size = size * 3 / 2 + 1) {
        memset(text, 'a' + (int)size % 26, size);
        memcpy(text + size, "Needle", 7);
        memmove(text + 1, text, size / 2);
        char *end = stpcpy(text + 1000, text);
        strncat(strncpy(text + 2000, text, 400), "tail", 9);
        mbstowcs(wide, text, 300);
        wmemset(wide, L'x', size / 3);
        printf("%zu %zu %td %td %td %td %td %zu %d %d %d %zu %td %d\n", strlen(text),
               strnlen(text + 2000, 99), strchr(text, 'N') - text, strrchr(text, 'e') - text,
               strstr(text, "edl") - text, (char *)memchr(text, 'l', 999) - text, end - text,
               strcspn(text, "Nd"), strcmp(text, text + 2000) < 0,
               strncasecmp(text, text + 1000, 99), memcmp(text, text + 2000, size + 8) < 0,
               wcslen(wide), wcschr(wide, L'N') - wide, wcscmp(wide, L"xx") > 0);
    }
}

static sigjmp_buf shelter;

static void leap(int number)
{
    siglongjmp(shelter, number);
}

static void *churn(void *seed)
{
    void *blocks[32] = {0};
    for (size_t i = 0; i < 100; i++)
        blocks[i * 7 % 32] = realloc(blocks[i * 7 % 32], 1 + i * i * (size_t)seed % 200000);
    for (size_t i = 0; i < 32; i++)
        free(blocks[i]);
    return seed;
}

static void use_c_library(void)
{
    regex_t pattern;
    regmatch_t match;
    pthread_t thread;
    void *result;
    char text[99];
    int status = 0;
    setlocale(LC_ALL, "C.UTF-8");
    use_strings();
    memcpy(output, input, SIZE);
    qsort(output, 100, 3, compare_bytes);
    print_bytes("sorted", output, 300);
    regcomp(&pattern, "([a-f]+)[0-9]{2,}", REG_EXTENDED | REG_ICASE);
    printf("%d ", regexec(&pattern, "zzABc123", 1, &match, 0));
    regfree(&pattern);
    strftime(text, sizeof text, "%c", gmtime_r(&(time_t){1000000000}, &(struct tm){0}));
    printf("%d %d %s %.17g %La %lld %d\n", match.rm_so, match.rm_eo, text, strtod("1.1e-7", NULL),
           strtold("2.5", NULL), strtoll("-0x77", NULL, 0), fnmatch("*.[ch]", "a.c", 0));
    signal(SIGUSR1, leap);
    if (!sigsetjmp(shelter, 1))
        raise(SIGUSR1);
    pthread_create(&thread, NULL, churn, (void *)37);
    churn((void *)53);
    pthread_join(thread, &result);
    fflush(stdout);
    if (!fork())
        _exit(7);
    wait(&status);
    printf("%p %d\n", result, status);
}

static void use_curve(int name)
{
    BN_CTX *context = BN_CTX_new();
    BIGNUM *secret = BN_bin2bn(input, 24, NULL);
    EC_GROUP *group = EC_GROUP_new_by_curve_name(name);
    EC_POINT *point = EC_POINT_new(group);
    EC_POINT_mul(group, point, secret, NULL, NULL, context);
    print_bytes(
        OBJ_nid2sn(name), output,
        EC_POINT_point2oct(group, point, POINT_CONVERSION_COMPRESSED, output, SIZE, context));
    BIGNUM *modulus = BN_bin2bn(input, 128, NULL);
    BIGNUM *power = BN_new();
    BN_set_bit(modulus, 0);
    BN_mod_exp_mont_consttime(power, secret, secret, modulus, context, NULL);
    print_bytes("power", output, (size_t)BN_bn2bin(power, output));
}

static void use_libcrypto(void)
{
    static const char *const digests[] = {"MD5",      "SHA1",       "SHA256", "SHA512",
                                          "SHA3-256", "BLAKE2b512", "SM3"};
    static const char *const ciphers[] = {"AES-128-CBC",      "AES-256-GCM", "AES-128-CTR",
                                          "AES-256-XTS",      "AES-128-OCB", "ChaCha20-Poly1305",
                                          "CAMELLIA-128-CBC", "DES-EDE3-CBC"};
    for (size_t i = 0; i < sizeof digests / sizeof *digests; i++) {
        unsigned size = 0;
        EVP_Digest(input, SIZE, output, &size, EVP_get_digestbyname(digests[i]), NULL);
        print_bytes(digests[i], output, size);
    }
    for (size_t i = 0; i < sizeof ciphers / sizeof *ciphers; i++) {
        EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
        int size = 0;
        int rest = 0;
        EVP_EncryptInit_ex(context, EVP_get_cipherbyname(ciphers[i]), NULL, input, input + 99);
        EVP_EncryptUpdate(context, output, &size, input, SIZE);
        EVP_EncryptFinal_ex(context, output + size, &rest);
        print_bytes(ciphers[i], output, (size_t)size + (size_t)rest);
        EVP_CIPHER_CTX_free(context);
    }
    use_curve(NID_X9_62_prime256v1);
    size_t size = SIZE;
    EVP_PKEY_get_raw_public_key(EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, NULL, input, 32),
                                output, &size);
    print_bytes("X25519", output, size);
}

static void use_zlib(void)
{
    static unsigned char back[SIZE];
    for (int level = 0; level <= 9; level += 3) {
        uLongf packed = sizeof output;
        uLongf unpacked = sizeof back;
        compress2(output, &packed, input, SIZE, level);
        uncompress(back, &unpacked, output, packed);
        print_bytes("packed", output, packed);
        printf("%lx %lx\n", crc32(0, back, SIZE), adler32(1, back, SIZE));
    }
}

static int print_row(void *unused, int count, char **values, char **names)
{
    for (int i = 0; i < count; i++)
        printf("%s=%s%c", names[i], values[i] ? values[i] : "", i + 1 < count ? ' ' : '\n');
    return unused != NULL;
}

static void use_sqlite(void)
{
    sqlite3 *base;
    sqlite3_open(":memory:", &base);
    int status = sqlite3_exec(
        base,
        "create table item(id integer primary key, name text, price real);"
        "create index by_name on item(name collate nocase);"
        "create trigger dearer after update on item begin delete from item where price > 40; end;"
        "with recursive n(i) as (values(1) union all select i + 1 from n where i < 30)"
        "  insert into item select i, printf('item %x', i * i % 17), i * 1.25 from n;"
        "begin; update item set price = price * 2 where name like '%D%'; commit;"
        "select name, count(*), round(avg(price), 2), json_group_array(id) from item group by 1;"
        "select a.id, sum(b.price) over (order by a.id), date(a.id * 86400, 'unixepoch')"
        "  from item a join item b on b.id = a.id + 20;"
        "pragma integrity_check;",
        print_row, NULL, NULL);
    printf("%d %d\n", status, sqlite3_close(base));
}

int main(void)
{
    for (size_t i = 0; i < SIZE; i++)
        input[i] = (unsigned char)(i * i / 7 % 23 + i / 500 + 'a');
    use_c_library();
    use_libcrypto();
    use_zlib();
    use_sqlite();
    puts("done");
    return 0;
}
