// A function with one tool for each thing that the tests need a guest to do.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define HTTP(name) __attribute__((import_module("subako_http"), import_name(#name))) int name(char *, int)
HTTP(request);
HTTP(read_response);

static const char *TOOLS[] = {"reply", "read",  "write", "http", "misuse_http", "nap",  "loop",  "sleep",
                              "hog",   "flood", "shout", "fill", "seek",        "pwrite", "truncate",
                              "allocate", "litter", "open_many", "symlink", "link", "crash", "exit", "chatter",
                              "dig", "stack"};
static char block[65536];
static int id;

static char *after(char *text, const char *key) {
  char *found = strstr(text, key);
  return found ? found + strlen(key) : "";
}

static char *string_after(char *text, const char *key) {
  char *start = after(text, key);
  return strndup(start, strcspn(start, "\""));
}

static char *object_at(char *start) {
  char *end = start;
  int depth = 0, quoted = 0;
  do {
    if (*end == '\\') end++;
    else if (*end == '"') quoted = !quoted;
    else if (!quoted) depth += (*end == '{') - (*end == '}');
    end++;
  } while (depth);
  return strndup(start, end - start);
}

static void begin(void) { printf("{\"jsonrpc\":\"2.0\",\"id\":%d,\"result\":", id); }

static void say(const char *text, int failed) {
  begin();
  printf("{\"isError\":%s,\"content\":[{\"type\":\"text\",\"text\":\"", failed ? "true" : "false");
  for (; *text; text++) printf(*text == '"' || *text == '\\' || *text == '\n' ? "\\u%04x" : "%c", *text);
  puts("\"}]}}");
}

static void report(int failed) { say(failed ? strerror(errno) : "done", failed); }

static int create(const char *path) { return open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666); }

static void call(const char *tool, char *arguments) {
  char *path = string_after(arguments, "\"path\":\""), *text = string_after(arguments, "\"text\":\"");
  const off_t far = 1LL << 40;
  fprintf(stderr, "called %s\n", tool);
#define ON(name) if (!strcmp(tool, name))
  ON("reply") { begin(); printf("%s}\n", arguments); }
  ON("read") { int file = open(path, O_RDONLY); file < 0 || read(file, block, sizeof block - 1) < 0 ? report(1) : say(block, 0); }
  ON("write") { int file = create(path); report(file < 0 || write(file, text, strlen(text)) < 0); }
  ON("http") {
    int size = request(arguments, strlen(arguments));
    char *answer = calloc(size + 1, 1);
    int failed = read_response(answer, size);
    write(create("/volume/tmp/answer"), answer, size);
    say(answer, failed);
  }
  ON("misuse_http") {
    int outside = request((char *)-16, 8), none = read_response(block, 1), size = request("{", 1);
    int wrong = read_response(block, size + 1), right = read_response(block, size), again = read_response(block, size);
    sprintf(block, "%d %d %d %d %d", outside, none, wrong, right, again);
    say(block, 0);
  }
  ON("nap") {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    usleep(20000);
    clock_gettime(CLOCK_MONOTONIC, &end);
    say((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec >= 20000000 ? "rested" : "woken", 0);
  }
  ON("loop") { create("/volume/tmp/looping"); for (volatile int turns = 0;; turns++); }
  ON("sleep") { create("/volume/tmp/sleeping"); for (;;) sleep(100000); }
  ON("hog") for (;;) { char *volatile more = malloc(1 << 20); if (!more) abort(); memset(more, 1, 1 << 20); }
  ON("flood") for (;;) write(1, block, sizeof block);
  ON("shout") for (;;) write(2, block, sizeof block);
  ON("fill") for (int file = create("/volume/tmp/big");;) write(file, block, sizeof block);
  ON("seek") { int file = create("/volume/tmp/big"); lseek(file, far, SEEK_SET); report(write(file, "x", 1) < 0); }
  ON("pwrite") report(pwrite(create("/volume/tmp/big"), "x", 1, far) < 0);
  ON("truncate") report(ftruncate(create("/volume/tmp/big"), far));
  ON("allocate") report(posix_fallocate(create("/volume/tmp/big"), 0, far));
  ON("litter") for (int n = 0;; n++) { sprintf(block, "/volume/tmp/%d", n); n % 2 ? mkdir(block, 0777) : close(create(block)); }
  ON("dig") for (int folder = open("/volume/tmp", O_RDONLY | O_DIRECTORY);;) {
    if (mkdirat(folder, "d", 0777)) return report(1);
    int inner = openat(folder, "d", O_RDONLY | O_DIRECTORY);
    close(folder);
    folder = inner;
  }
  ON("stack") for (mkdir("/volume/tmp/a", 0777);;) {
    mkdir("/volume/tmp/b", 0777);
    if (rename("/volume/tmp/a", "/volume/tmp/b/a") || rename("/volume/tmp/b", "/volume/tmp/a")) return report(1);
  }
  ON("open_many") { while (open("/package/note.txt", O_RDONLY) >= 0) {} report(1); }
  ON("symlink") report(symlink(text, path));
  ON("link") report(link(text, path));
  ON("crash") __builtin_trap();
  ON("exit") { say("fine", 0); exit(3); }
  ON("chatter") { puts("Hello!"); say("fine", 0); }
}

int main(void) {
  char *line = NULL;
  size_t size;
  while (getline(&line, &size, stdin) > 0) {
    id = atoi(after(line, "\"id\":"));
    if (!strstr(line, "\"io.modelcontextprotocol/protocolVersion\":\"2026-07-28\"")) return 1;
    char *method = string_after(line, "\"method\":\"");
    if (!strcmp(method, "tools/call")) {
      call(string_after(line, "\"name\":\""), object_at(after(line, "\"arguments\":")));
      continue;
    }
    begin();
    if (!strcmp(method, "server/discover")) {
      puts("{\"supportedVersions\":[\"2026-07-28\"],\"capabilities\":{}}}");
      continue;
    }
    // Two pages of tools.
    int second = !!strstr(line, "\"cursor\""), first = second ? 2 : 0, end = second ? sizeof TOOLS / sizeof *TOOLS : 2;
    printf("{%s\"tools\":[", second ? "" : "\"nextCursor\":\"more\",");
    for (int n = first; n < end; n++)
      printf("%s{\"name\":\"%s\",\"description\":\"\",\"inputSchema\":{\"type\":\"object\"}}", n > first ? "," : "", TOOLS[n]);
    puts("]}}");
  }
}
