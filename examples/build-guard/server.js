// Stands for a server that goes on loading files from dist/. It runs until its input ends.
console.log('serving; a build is refused until you press Ctrl-D')
process.stdin.resume()
